"""Samples tokens, with a separate temperature for the decision to stop."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from training.generation.data.vocabulary import EOS, is_sentence_end

_MASKED_LOGIT = -1e30  # finite, since the softmax of a row of infinities is NaN


@dataclass(frozen=True)
class Stopping:
    """Sampling first decides whether to continue, to end the sentence or to end the text, and then picks the token.

    A low temperature favours one likely token over many less likely ones. Without the first decision, a full stop of
    probability 0.2 is sampled more often than ten verbs of 0.08 each together, which truncates sentences.
    """

    stop_tokens: Tensor
    """`EOS`, followed by the tokens that end a sentence."""
    temperature: float

    @classmethod
    def build(cls, pieces: Sequence[str], temperature: float, device: torch.device) -> "Stopping":
        sentence_ends = (token for token, piece in enumerate(pieces) if token != EOS and is_sentence_end(piece))
        return cls(torch.tensor([EOS, *sentence_ends], device=device), temperature)

    def compute_probabilities(self, logits: Tensor, token_temperature: float) -> Tensor:
        """The distribution that results from both decisions. Overwrites `logits`."""
        probabilities = logits.softmax(dim=1)
        stops = probabilities[:, self.stop_tokens]
        continuing = probabilities.index_fill_(1, self.stop_tokens, 0).sum(dim=1)
        decisions = torch.stack([continuing, stops[:, 1:].sum(dim=1), stops[:, 0]], dim=1)
        continue_weights, sentence_weights, text_weights = (decisions.log() / self.temperature).softmax(1).split(1, 1)

        logits /= token_temperature
        sentence_ends = logits[:, self.stop_tokens[1:]].clamp(min=_MASKED_LOGIT).softmax(dim=1) * sentence_weights
        probabilities = logits.index_fill_(1, self.stop_tokens, _MASKED_LOGIT).softmax(dim=1).mul_(continue_weights)
        return probabilities.index_copy_(1, self.stop_tokens, torch.cat([text_weights, sentence_ends], dim=1))


def sample_tokens(probabilities: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """`count` independent tokens per row. Each takes one random number, and with `torch.multinomial` one per token."""
    cumulative = probabilities.cumsum(dim=1)
    draws = 1 - torch.rand(len(probabilities), count, generator=rng, device=probabilities.device)
    tokens = torch.searchsorted(cumulative, draws * cumulative[:, -1:]).clamp(max=probabilities.shape[1] - 1)
    if probabilities.is_cpu:
        return tokens
    # A GPU's parallel prefix sum can rise by a rounding error at a token of probability 0.
    return torch.where(probabilities.gather(1, tokens) > 0, tokens, probabilities.argmax(dim=1, keepdim=True))
