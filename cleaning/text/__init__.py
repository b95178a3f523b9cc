"""The text steps of a recipe. They need no database, so a model can clean its input like its corpus."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from cleaning.text.steps import get_last_masking_step, run_text_steps

_BATCH_SIZE = 4096


def clean(texts: Sequence[str], recipe: Mapping[str, Any], language: str, *, as_written: bool = False) -> list[str]:
    """Applies the text steps of a manifest's `recipe`. No text is dropped, though one may become empty.

    `as_written` stops after masking, like the column `original_text`. Custom steps never run from a manifest.
    """

    def clean_batch(start: int) -> list[str]:
        batch = _build_series(texts[start : start + _BATCH_SIZE])
        for name, output in run_text_steps(batch, recipe["steps"], language):
            batch = output
            if as_written and name == get_last_masking_step(recipe["steps"]):
                break
        return batch.to_list()

    # Polars releases the GIL, and runs each string operation on one core.
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        batches = pool.map(clean_batch, range(0, len(texts), _BATCH_SIZE))
        return [text for batch in batches for text in batch]


def _build_series(texts: Sequence[str]) -> pl.Series:
    try:
        return pl.Series(texts, dtype=pl.String)
    except (UnicodeEncodeError, TypeError):  # lone surrogates, which undecodable bytes on stdin produce
        return pl.Series([text.encode(errors="ignore").decode() for text in texts], dtype=pl.String)
