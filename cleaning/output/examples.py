"""Short excerpts that show in the report what each step did."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from cleaning.text.steps import MASK_STEP

EXAMPLES_PER_STEP = 3
_CONTEXT_CHARACTERS = 60
_DROPPED_EXCERPT_CHARACTERS = 200
_MAX_UNMASKED_CANDIDATES = 100
# Attributes, comments, scripts and styles are removed before masking, so personal data in them is never detected.
_POSSIBLE_HIDDEN_DATA = r"(?i)[=@]|<!|<s[ct]"


class Example(NamedTuple):
    step: str
    review_id: str
    before: str | None  # None for the masking step
    after: str | None  # None for a dropped review


def collect_change_examples(
    review_ids: pl.Series,
    raw_texts: pl.Series,
    outputs: Mapping[str, pl.Series],
    changed: pl.DataFrame,
    is_kept: pl.Series,
) -> list[Example]:
    """The first kept reviews that each step changed. `outputs` and `changed` have one entry per text step."""
    mask_index = list(outputs).index(MASK_STEP)
    examples = []
    input_texts = raw_texts
    for step_index, (name, output_texts) in enumerate(outputs.items()):
        row_indices = (changed[name] & is_kept).arg_true()
        if step_index < mask_index:  # unmasked text is quoted only if it has nothing to mask
            row_indices = row_indices.filter(~changed[MASK_STEP].gather(row_indices)).head(_MAX_UNMASKED_CANDIDATES)
            row_indices = row_indices.filter(~raw_texts.gather(row_indices).str.contains(_POSSIBLE_HIDDEN_DATA))
        for row_index in row_indices.head(EXAMPLES_PER_STEP):
            before = input_texts[row_index]
            after = output_texts[row_index]
            first_difference = len(os.path.commonprefix([before, after]))  # noqa: RUF071 (these are not paths)
            before_excerpt = None if name == MASK_STEP else _extract_context(before, first_difference)
            after_excerpt = _extract_context(after, first_difference)
            examples.append(Example(name, review_ids[row_index], before_excerpt, after_excerpt))
        input_texts = output_texts
    return examples


def build_drop_example(step_name: str, review_id: str, original_text: str) -> Example:
    return Example(step_name, review_id, _extract_excerpt(original_text, 0, _DROPPED_EXCERPT_CHARACTERS), None)


def select_first_examples(examples: Iterable[Example]) -> pl.DataFrame:
    """Keeps the first `EXAMPLES_PER_STEP` of each step."""
    counts: Counter[str] = Counter()
    rows = []
    for example in examples:
        counts[example.step] += 1
        if counts[example.step] <= EXAMPLES_PER_STEP:
            rows.append(example)
    return pl.DataFrame(rows, schema=dict.fromkeys(Example._fields, pl.String), orient="row")


def _extract_context(text: str, position: int) -> str:
    return _extract_excerpt(text, max(0, position - _CONTEXT_CHARACTERS), position + _CONTEXT_CHARACTERS)


def _extract_excerpt(text: str, start: int, end: int) -> str:
    prefix = "…" if start > 0 else ""
    suffix = "…" if end < len(text) else ""
    return prefix + text[start:end] + suffix
