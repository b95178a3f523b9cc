"""Greedy, sampled and beam decoding for every generator. A step consists of tensor operations only."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import torch
from torch import Tensor
from torch.nn import functional

from training.generation.config import Method
from training.generation.data.vocabulary import BOS, EOS, PAD, UNK
from training.generation.decoding.sampling import Stopping, sample_tokens

State = tuple[Tensor, ...]
"""What a model or a processor carries between steps. Every tensor has one row per text, so rows can be selected."""
FORBIDDEN = 1e4
"""Subtracted from a logit. It is finite, so that a row in which every token is forbidden still has a best one."""
_REPEAT_BLOCK_PENALTY = FORBIDDEN / 10  # a repeat is better than a broken word or a violated constraint
_PRUNE_INTERVAL = 12
# Removing finished rows makes the host wait for a GPU, so there the batch keeps its shape for this many steps.
_COMPACTION_INTERVALS = {"cuda": 6, "mps": 6}
_ECHO_WINDOW = 4


class Stepper(Protocol):
    def start(self, conditions: Tensor) -> State: ...

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The logits of the token that follows each of `tokens`, and the new state."""


class LogitProcessor(Protocol):
    def start(self, attributes: Tensor) -> State: ...

    def apply(self, logits: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Adjusts, possibly in place, the logits of the token that follows each of `tokens`."""


Scorer = Callable[[Tensor, Tensor], Tensor]
"""Scores partial texts, given the index of each one's input, and their tokens."""


def unpad_texts(tokens: Tensor) -> list[list[int]]:
    tokens = tokens.cpu()
    lengths = (tokens != PAD).sum(dim=1).tolist()
    return [row[:length].tolist() for row, length in zip(tokens.numpy(), lengths, strict=True)]


@dataclass(frozen=True)
class Decoding:
    """The config keys of the same names, which docs/generators.md describes."""

    method: Method
    candidates: int
    temperature: float
    end_penalty: float
    block_repeats: int
    max_tokens: int
    echo_penalty: float = 0
    allows_unknown_words: bool = False
    repeat_costs: Tensor | None = None
    """Subtracted from each token's logit once per occurrence in the text so far."""
    stopping: Stopping | None = None

    @property
    def is_random(self) -> bool:
        return self.method in ("sample", "mbr", "sentences")


class ActiveRows:
    """The texts being decoded, with the states of the model and the processors."""

    def __init__(
        self,
        model: Stepper,
        conditions: Tensor,
        attributes: Tensor,
        processors: Sequence[LogitProcessor],
        settings: Decoding,
    ) -> None:
        self._model = model
        self._processors = processors
        self._settings = settings
        self._states = [model.start(conditions), *(processor.start(attributes) for processor in processors)]
        self.history = torch.full((len(conditions), 1), BOS, device=conditions.device)

    def select(self, rows: Tensor) -> None:
        self.history = self.history[rows]
        self._states = [tuple(part[rows] for part in state) for state in self._states]

    def branch(self, rows: Tensor, tokens: Tensor) -> Self:
        """A copy of `rows`, each extended by its token."""
        branched = copy.copy(self)
        branched.select(rows)
        branched.append(tokens)
        return branched

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Texts of different lengths are aligned at their ends, with `PAD` or zeros before the shorter ones."""
        joined = copy.copy(parts[0])
        joined.history = _concatenate_padded([part.history for part in parts])
        joined._states = [
            tuple(map(_concatenate_padded, zip(*states, strict=True)))
            for states in zip(*(part._states for part in parts), strict=True)
        ]
        return joined

    def append(self, tokens: Tensor) -> None:
        self.history = torch.cat([self.history, tokens[:, None]], dim=1)

    def compute_logits(self) -> Tensor:
        """After the processors and penalties."""
        tokens = self.history[:, -1]
        logits, self._states[0] = self._model.step(tokens, self._states[0])
        logits = logits.float()
        for index, processor in enumerate(self._processors, 1):
            logits, self._states[index] = processor.apply(logits, tokens, self._states[index])
        self._apply_penalties(logits)
        return logits

    def _apply_penalties(self, logits: Tensor) -> None:
        """A text is never empty, has no special token, and doesn't loop."""
        settings, history = self._settings, self.history
        for token in (PAD, BOS) if settings.allows_unknown_words else (PAD, UNK, BOS):
            logits[:, token].fill_(-torch.inf)
        logits[:, EOS].sub_(settings.end_penalty if history.shape[1] > 1 else torch.inf)
        if settings.echo_penalty:
            recent = history[:, -_ECHO_WINDOW:]
            logits.scatter_(1, recent, logits.gather(1, recent) - settings.echo_penalty)
        if settings.repeat_costs is not None:
            logits.scatter_add_(1, history, -settings.repeat_costs[history])
        if 0 < (order := settings.block_repeats) < history.shape[1]:
            ngrams = history[:, 1:].unfold(1, order, 1)
            matches = (ngrams[:, :, :-1] == history[:, None, history.shape[1] - order + 1 :]).all(dim=2)
            repeating = torch.where(matches, ngrams[:, :, -1], PAD)
            logits.scatter_(1, repeating, logits.gather(1, repeating) - _REPEAT_BLOCK_PENALTY)


def _concatenate_padded(tensors: Sequence[Tensor]) -> Tensor:
    if tensors[0].ndim == 1:
        return torch.cat(list(tensors))
    width = max(tensor.shape[1] for tensor in tensors)
    inner_padding = (0, 0) * (tensors[0].ndim - 2)
    return torch.cat([functional.pad(tensor, (*inner_padding, width - tensor.shape[1], 0)) for tensor in tensors])


@torch.no_grad()
def decode(
    model: Stepper,
    conditions: Tensor,
    settings: Decoding,
    rng: torch.Generator,
    *,
    attributes: Tensor | None = None,
    processors: Sequence[LogitProcessor] = (),
    scorer: Scorer | None = None,
) -> Tensor:
    """One text per row of `conditions`, without the start and end tokens, padded with `PAD`.

    The processors start from the same rows of `attributes`.

    For minimum Bayes risk, each input is `settings.candidates` consecutive rows, and the caller selects among their
    texts. With a `scorer`, the worse half of an input's unfinished texts is periodically replaced by the better half.
    """
    device, row_count = conditions.device, len(conditions)
    active = ActiveRows(model, conditions, conditions if attributes is None else attributes, processors, settings)
    if settings.method == "beam":
        return _search_beam(active, settings)
    results = torch.full((row_count, settings.max_tokens), PAD, device=device)
    result_rows = torch.arange(row_count, device=device)
    is_finished = torch.zeros(row_count, dtype=torch.bool, device=device)
    interval = _COMPACTION_INTERVALS.get(device.type, 1)
    for length in range(1, settings.max_tokens + 1):
        tokens = choose_tokens(active.compute_logits(), settings, rng)[:, 0]
        is_finished |= tokens == EOS
        active.append(tokens.masked_fill(is_finished, PAD))
        is_last = length == settings.max_tokens
        if is_last or (length % interval == 0 and is_finished.any()):
            results[result_rows, :length] = active.history[:, 1:]
            unfinished = (~is_finished).nonzero()[:, 0]
            if is_last or not len(unfinished):
                break
            active.select(unfinished)
            result_rows = result_rows[unfinished]
            is_finished = is_finished[unfinished]
        if scorer and length % _PRUNE_INTERVAL == 0:
            input_rows = result_rows // settings.candidates
            active.select(_select_parents(input_rows, scorer(input_rows, active.history[:, 1:])))
    return results[:, :length]


def _select_parents(input_rows: Tensor, scores: Tensor) -> Tensor:
    """For each row, the row that it continues from: each of an input's better half twice. `input_rows` is sorted."""
    by_score = scores.argsort(descending=True, stable=True)
    order = by_score[input_rows[by_score].argsort(stable=True)]
    group_starts = torch.searchsorted(input_rows, input_rows)
    ranks = torch.arange(len(scores), device=scores.device) - group_starts
    return order[group_starts + ranks // 2]


def choose_tokens(logits: Tensor, settings: Decoding, rng: torch.Generator, count: int = 1) -> Tensor:
    """`count` tokens for each row, or the best one if decoding isn't random. May overwrite `logits`."""
    if not settings.is_random:
        return logits.argmax(dim=1, keepdim=True)
    if settings.stopping:
        return sample_tokens(settings.stopping.compute_probabilities(logits, settings.temperature), count, rng)
    return sample_tokens(logits.div_(settings.temperature).softmax(dim=1), count, rng)


def _search_beam(active: ActiveRows, settings: Decoding) -> Tensor:
    """The text with the best log-probability per token. An input is done once `candidates` of its texts have ended."""
    beam_width, device, input_count = settings.candidates, active.history.device, len(active.history)
    results = torch.full((input_count, settings.max_tokens), PAD, device=device)
    inputs = torch.arange(input_count, device=device)
    best_scores = torch.full((input_count,), -torch.inf, device=device)
    ended_counts = torch.zeros_like(inputs)
    scores = torch.zeros(input_count, 1, device=device)
    for length in range(1, settings.max_tokens + 1):
        logits = active.compute_logits()
        totals = (scores.view(-1, 1) + logits.log_softmax(dim=1)).view(len(inputs), -1)
        top_totals, indices = totals.topk(min(2 * beam_width, totals.shape[1]))
        parents = indices // logits.shape[1] + torch.arange(len(inputs), device=device)[:, None] * scores.shape[1]
        tokens = indices % logits.shape[1]

        has_ended = ((tokens == EOS) & top_totals.isfinite())[:, :beam_width]
        ended_scores, columns = (top_totals[:, :beam_width] / length).masked_fill(~has_ended, -torch.inf).max(dim=1)
        is_better = ended_scores > best_scores[inputs]
        ended_texts = active.history[parents.gather(1, columns[:, None])[:, 0], 1:]
        previous_texts = results[inputs, : length - 1]
        results[inputs, : length - 1] = torch.where(is_better[:, None], ended_texts, previous_texts)
        best_scores[inputs] = torch.maximum(best_scores[inputs], ended_scores)
        ended_counts[inputs] += has_ended.sum(dim=1)

        unfinished = (ended_counts[inputs] < beam_width).nonzero()[:, 0]
        if not len(unfinished):
            return results
        inputs = inputs[unfinished]
        continuing = top_totals.masked_fill(tokens == EOS, -torch.inf)[unfinished]
        scores, order = continuing.topk(min(beam_width, continuing.shape[1]))
        active = active.branch(*(part[unfinished].gather(1, order).flatten() for part in (parents, tokens)))
    never_ended = ended_counts[inputs] == 0
    results[inputs[never_ended]] = active.history[:: scores.shape[1], 1:][never_ended]
    return results
