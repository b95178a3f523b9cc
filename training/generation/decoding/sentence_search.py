"""Decodes sentence by sentence: samples several next sentences, and continues from the one with the best score.

A small model often joins the start of one sentence to the end of another. That shows only when the sentence is
complete, so whole sentences are compared.
"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor
from torch.nn import functional

from training.generation.data.vocabulary import EOS, PAD
from training.generation.decoding.search import ActiveRows, Decoding, LogitProcessor, Stepper, choose_tokens

_MAX_SENTENCE_TOKENS = 32  # a longer sentence is compared at this length, and continues in the next round
# From this length on, a candidate is dropped if it trails its input's best complete sentence by over the margin.
# That halves the number of steps.
_MIN_PRUNED_LENGTH = 4
_PRUNE_MARGIN = 0.3


@runtime_checkable
class ScoringStepper(Stepper, Protocol):
    def score_tokens(self, rows: Tensor, tokens: Tensor) -> Tensor:
        """The log-probability of each token, as the next one of its row in the last step."""


class SentenceScorer(Protocol):
    def mark_ends(self, history: Tensor) -> Tensor:
        """Whether each row's last token ends a sentence or the text."""

    def compute_scores(self, inputs: Tensor, history: Tensor, log_probabilities: Tensor) -> Tensor:
        """Scores each row's last tokens, which have `log_probabilities`. `inputs` has each row's input index."""


@torch.no_grad()
def decode_sentences(
    model: ScoringStepper,
    conditions: Tensor,
    settings: Decoding,
    rng: torch.Generator,
    *,
    attributes: Tensor,
    processors: Sequence[LogitProcessor],
    scorer: SentenceScorer,
) -> Tensor:
    """One text per row of `conditions`, as `decode` returns them."""
    active = ActiveRows(model, conditions, attributes, processors, settings)
    inputs = torch.arange(len(conditions), device=conditions.device)
    results = conditions.new_full((len(conditions), settings.max_tokens), PAD)
    while True:
        logits = active.compute_logits()
        # One draw decides whether the text ends. As a candidate, the end would compete with whole sentences.
        has_ended = (choose_tokens(logits.clone(), settings, rng)[:, 0] == EOS) | (active.history[:, -1] == EOS)
        has_ended |= (active.history != PAD).sum(dim=1) > settings.max_tokens
        results[inputs[has_ended]] = _extract_texts(active.history[has_ended], settings.max_tokens)
        if has_ended.all():
            return results
        logits[:, EOS] = -torch.inf
        sources = (~has_ended).nonzero()[:, 0].repeat_interleave(settings.candidates)
        active, inputs = _append_best_sentences(model, active, inputs, sources, logits, settings, rng, scorer)


def _append_best_sentences(
    model: ScoringStepper,
    active: ActiveRows,
    inputs: Tensor,
    sources: Tensor,
    logits: Tensor,
    settings: Decoding,
    rng: torch.Generator,
    scorer: SentenceScorer,
) -> tuple[ActiveRows, Tensor]:
    """Samples a sentence for each candidate. Returns each input's best row, and those rows' inputs.

    `sources` has the row of each candidate, and `inputs` the input of each row. Candidates share a row for as long as
    their tokens are equal, so the model reads a common prefix once.
    """
    vocabulary_size = logits.shape[1]
    best_scores = torch.full((int(inputs.max()) + 1,), -torch.inf, device=inputs.device)
    log_probabilities = logits[:, :0]
    leaders: list[ActiveRows] = []
    leader_inputs: list[Tensor] = []
    for length in range(1, _MAX_SENTENCE_TOKENS + 1):
        # An input's candidates are consecutive, so those that share a row read different columns.
        columns = torch.arange(len(sources), device=sources.device) % settings.candidates
        sampled = choose_tokens(logits, settings, rng, settings.candidates)[sources, columns]
        choices, sources = (sources * vocabulary_size + sampled).unique(return_inverse=True)
        parents = choices // vocabulary_size
        tokens = choices % vocabulary_size
        inputs = inputs[parents]
        history = torch.cat([active.history[parents], tokens[:, None]], dim=1)
        log_probabilities = torch.cat([log_probabilities[parents], model.score_tokens(parents, tokens)[:, None]], dim=1)

        is_complete = scorer.mark_ends(history) | (length == _MAX_SENTENCE_TOKENS)
        scores = scorer.compute_scores(inputs, history, log_probabilities).nan_to_num()
        best_scores.scatter_reduce_(0, inputs, scores.masked_fill(~is_complete, -torch.inf), "amax")
        leading_rows = (is_complete & (scores == best_scores[inputs])).nonzero()[:, 0]
        leaders.append(active.branch(parents[leading_rows], tokens[leading_rows]))
        leader_inputs.append(inputs[leading_rows])

        is_pruned = (scores + _PRUNE_MARGIN < best_scores[inputs]) & (length >= _MIN_PRUNED_LENGTH)
        rows, sources = sources[(~is_complete & ~is_pruned)[sources]].unique(return_inverse=True)
        if not len(rows):
            break
        active = active.branch(parents[rows], tokens[rows])
        inputs = inputs[rows]
        log_probabilities = log_probabilities[rows]
        logits = active.compute_logits()

    # An input's last leader is its best.
    sorted_inputs, order = torch.cat(leader_inputs).sort(stable=True)
    inputs, leader_counts = sorted_inputs.unique_consecutive(return_counts=True)
    best = ActiveRows.concatenate(leaders)
    best.select(order[leader_counts.cumsum(0) - 1])
    best.history = best.history[:, -int((best.history != PAD).sum(dim=1).max()) :]
    return best, inputs


def _extract_texts(history: Tensor, width: int) -> Tensor:
    """Moves the padding from the start of each row to its end, and removes the start and end tokens."""
    starts = (history == PAD).sum(dim=1, keepdim=True) + 1
    texts = functional.pad(history, (0, width)).gather(1, starts + torch.arange(width, device=history.device))
    return texts.masked_fill(texts == EOS, PAD)
