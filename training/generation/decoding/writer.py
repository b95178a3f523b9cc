"""Generates one text per input: batches the inputs, selects among candidates, and retries rejected texts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

import torch
from torch import Tensor, nn

from derlem_core.events import Listener, Step
from training.engine.devices import Device
from training.generation.data.attributes import ITEM, RATING
from training.generation.decoding.constraints import Control, WordConstraints
from training.generation.decoding.discriminator import Discriminator, DiscriminatorGuidance, LinearDiscriminator
from training.generation.decoding.search import Decoding, LogitProcessor, decode, unpad_texts
from training.generation.decoding.selection import CandidateScorer
from training.generation.decoding.sentence_scoring import ReadabilityScorer, Targets
from training.generation.decoding.sentence_search import ScoringStepper, decode_sentences
from training.generation.models.base import Family

# A step holds a few fp32 tensors with a logit per row and token. On CUDA, the limit follows from the GPU's memory.
_MAX_STEP_LOGITS = 100_000_000
_CUDA_BYTES_PER_LOGIT = 100
_CANDIDATES_PER_ROW = 6  # in a typical step of the sentence search, since most share a row or are pruned
# A text's penalty is the sum of these, plus the discriminator's shortfall from `confidence`, which is below 1.
_CONSTRAINT_PENALTY = 100
_COPY_PENALTY = 10


def make_random(decoding: Decoding, min_temperature: float = 0) -> Decoding:
    method = decoding.method if decoding.is_random else "sample"
    return replace(decoding, method=method, temperature=max(min_temperature, decoding.temperature))


class TextWriter:
    """Holds what is built once for a set of inputs: the stepper, the logit processors and the reference tables."""

    def __init__(
        self,
        family: Family,
        model: nn.Module,
        device: Device,
        ids: Tensor,
        controls: Sequence[Control],
        polarities: Tensor,
        get_discriminator: Callable[[], Discriminator],
        rng: torch.Generator,
    ) -> None:
        """`controls` has an entry per row of `ids`, all with the same keywords and avoided words.

        `polarities` has 1, -1 or 0 for each rating id.
        """
        self._family = family
        self._device = device
        self._control = controls[0]
        self._tries = [control.tries for control in controls]
        self._alphas = torch.tensor([control.alpha for control in controls], device=device.torch_device)
        self._confidences = torch.tensor([control.confidence for control in controls], device=device.torch_device)
        self._rng = rng
        self._ids = ids.to(device.torch_device)
        self._conditions = family.build_conditions(ids).to(device.torch_device)
        self._stepper = family.build_stepper(model.eval(), ids, rng)
        self._polarities = polarities[ids[:, RATING]].to(device.torch_device)
        self._get_discriminator = get_discriminator
        uses_discriminator = ((self._alphas + self._confidences) * self._polarities).any()
        self._discriminator = get_discriminator() if uses_discriminator else None
        self._model_processors = family.build_processors(ids, self._control.keywords)

    def write_texts(self, decoding: Decoding, on_event: Listener) -> list[str]:
        """A text with a penalty is generated again, up to `tries` times in all, and the lowest penalty is kept."""
        texts = [""] * len(self._ids)
        penalties = [torch.inf] * len(texts)
        pending = list(range(len(texts)))
        for attempt in count(1):
            for row, text, penalty in self._write_batches(pending, decoding, on_event):
                if penalty < penalties[row]:
                    texts[row] = text
                    penalties[row] = penalty
            if not (pending := [row for row in pending if penalties[row] and attempt < self._tries[row]]):
                break
            decoding = decoding if self._family.is_random else make_random(decoding)
        return texts

    def _write_batches(
        self, pending: list[int], decoding: Decoding, on_event: Listener
    ) -> list[tuple[int, str, float]]:
        family, device = self._family, self._device.torch_device
        max_rows = family.max_batch_rows[device.type] * (_CANDIDATES_PER_ROW if decoding.method == "sentences" else 1)
        max_logits = _MAX_STEP_LOGITS
        if self._device.is_cuda:
            max_logits = torch.cuda.get_device_properties(device).total_memory // _CUDA_BYTES_PER_LOGIT
        max_rows = min(max_rows, max_logits // len(family.vocabulary))
        rows_per_input = 1 if decoding.method in ("greedy", "sample") else decoding.candidates
        rows = torch.tensor(pending, device=device)
        # Texts of similar length end together.
        rows = rows[family.get_planned_lengths(self._conditions[rows]).argsort(stable=True)]
        batches = torch.split(rows, max(1, max_rows // rows_per_input))
        results: list[tuple[int, str, float]] = []
        for index, batch in enumerate(batches):
            on_event(Step("Generating reviews", index, len(batches)))
            results += zip(batch.tolist(), *self._write_batch(batch, decoding), strict=True)
        return results

    def _write_batch(self, rows: Tensor, decoding: Decoding) -> tuple[list[str], list[float]]:
        candidate_count = decoding.candidates if decoding.method == "mbr" else 1
        candidate_rows = rows.repeat_interleave(candidate_count)
        # On the CPU, greedy and beam decoding stay in fp32, so that a text doesn't depend on its batch.
        with self._device.autocast(decoding.is_random or self._device.is_cuda):
            tokens = self._decode_rows(candidate_rows, decoding)
        scores = torch.zeros(len(tokens), device=tokens.device)
        if candidate_count > 1:
            planned_lengths = self._family.get_planned_lengths(self._conditions[candidate_rows])
            scores = self._candidate_scorer.compute_scores(tokens, self._ids[candidate_rows], planned_lengths)
        shortfalls = self._compute_shortfalls(tokens, candidate_rows)
        ranking = scores.view(-1, candidate_count).argsort(dim=1, descending=True, stable=True)
        ranking += torch.arange(len(rows), device=rows.device)[:, None] * candidate_count
        ranking = ranking.gather(1, shortfalls[ranking].argsort(dim=1, stable=True))
        return self._select_texts(tokens, ranking, shortfalls, rejects_copies=decoding.method in ("mbr", "sentences"))

    def _decode_rows(self, rows: Tensor, decoding: Decoding) -> Tensor:
        ids = self._ids[rows]
        conditions = self._conditions[rows]
        stepper = self._stepper
        arguments = conditions, decoding, self._rng
        processors = self._build_processors(rows, decoding)
        if decoding.method == "sentences":
            assert isinstance(stepper, ScoringStepper)
            scorer = self._build_sentence_scorer(ids, conditions)
            return decode_sentences(stepper, *arguments, attributes=ids, processors=processors, scorer=scorer)

        def score_partial(inputs: Tensor, tokens: Tensor) -> Tensor:
            return self._candidate_scorer.compute_scores(tokens, ids[inputs * decoding.candidates])

        is_pruned = decoding.method == "mbr" and decoding.candidates > 1 and self._candidate_scorer.can_score_partial
        return decode(
            stepper, *arguments, attributes=ids, processors=processors, scorer=score_partial if is_pruned else None
        )

    def _build_processors(self, rows: Tensor, decoding: Decoding) -> list[LogitProcessor]:
        control = self._control
        processors = list(self._model_processors)
        if self._discriminator and (alphas := self._alphas[rows]).any():
            processors.append(
                DiscriminatorGuidance(
                    self._discriminator, self._polarities[rows], alphas, in_log_space=decoding.is_random
                )
            )
        if control.keywords or control.avoid:
            processors.append(WordConstraints(self._family.vocabulary, control, self._ids.device))
        return processors

    @cached_property
    def _candidate_scorer(self) -> CandidateScorer:
        return CandidateScorer(self._family, self._ids)

    def _build_sentence_scorer(self, ids: Tensor, conditions: Tensor) -> ReadabilityScorer:
        family, corpus, discriminator = self._family, self._family.corpus, self._get_discriminator()
        assert corpus
        assert isinstance(discriminator, LinearDiscriminator)
        ratings = ids[:, RATING]
        targets = Targets(
            family.get_planned_lengths(conditions), ids[:, ITEM], corpus.polarities[ratings], corpus.leanings[ratings]
        )
        keywords = [ids.new_tensor(tokens) for tokens in family.vocabulary.encode(self._control.keywords)]
        return ReadabilityScorer(family.vocabulary.pieces, corpus.word_statistics, targets, discriminator, keywords)

    def _compute_shortfalls(self, tokens: Tensor, rows: Tensor) -> Tensor:
        """How far the discriminator's probability of each text's polarity is below `confidence`."""
        confidences = self._confidences[rows]
        if not (self._discriminator and confidences.any()):
            return torch.zeros(len(tokens), device=tokens.device)
        polarities = self._polarities[rows]
        probabilities = (self._discriminator.compute_log_odds(tokens) * polarities).sigmoid()
        return (confidences - probabilities).clamp(min=0) * (polarities != 0)

    def _select_texts(
        self, tokens: Tensor, ranking: Tensor, shortfalls: Tensor, *, rejects_copies: bool
    ) -> tuple[list[str], list[float]]:
        """Each input's first candidate in `ranking` with the lowest penalty. Most inputs need only one spelled out."""
        family, control = self._family, self._control
        texts = [""] * len(ranking)
        penalties = [torch.inf] * len(ranking)
        pending = list(range(len(ranking)))
        for column in ranking.T:
            rows = column[pending]
            candidates = list(map(family.vocabulary.decode, unpad_texts(tokens[rows])))
            is_copy = [False] * len(candidates)
            if rejects_copies and family.corpus:
                is_copy = family.corpus.copy_detector.detect_copies(candidates).tolist()
            for index, text, copies, penalty in zip(
                pending, candidates, is_copy, shortfalls[rows].tolist(), strict=True
            ):
                penalty += _COPY_PENALTY * (copies or not text)
                if control.keywords or control.avoid:
                    penalty += _CONSTRAINT_PENALTY * (not control.allows(text))
                if penalty < penalties[index]:
                    texts[index] = text
                    penalties[index] = penalty
            if not (pending := [index for index in pending if penalties[index] >= 1]):
                break
        return texts, penalties
