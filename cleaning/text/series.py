"""Applies an expensive transformation only to the texts that match a pattern, which takes under 1 µs per text."""

from collections.abc import Callable
from functools import cache

import polars as pl

# No text contains these, since `run_text_steps` strips them first. A stray one would make `replace_matches` miss
# every later match in its batch.
_MATCH_DELIMITER = "\x00"
_TEXT_DELIMITER = "\x01"


def remove_delimiters(texts: pl.Series) -> pl.Series:
    pattern = f"[{_MATCH_DELIMITER}{_TEXT_DELIMITER}]"
    return transform_matching(texts, pattern, lambda matching: matching.str.replace_all(pattern, ""))


def transform_matching(texts: pl.Series, pattern: str, transform: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`transform` receives the texts that contain `pattern`, and returns the same number."""
    row_indices = texts.str.contains(pattern).arg_true()
    if row_indices.is_empty():
        return texts
    return texts.clone().scatter(row_indices, transform(texts.gather(row_indices)))


def map_matching(texts: pl.Series, pattern: str, transform: Callable[[str], str]) -> pl.Series:
    """Calls a Python function on each text that contains `pattern`."""

    def transform_all(matching: pl.Series) -> pl.Series:
        results = pl.Series([transform(text) for text in matching.to_list()])
        return remove_delimiters(results)  # `transform` may produce one: ftfy decodes `À€` as NUL

    return transform_matching(texts, pattern, transform_all)


def replace_matches(texts: pl.Series, pattern: str, replace: Callable[[str], str], *, prefilter: str = "") -> pl.Series:
    """Like `re.sub` with a function, but Rust's engine searches, in linear time, and each distinct match is cached.

    `prefilter` is a faster pattern, usually literals, that every text with a match also contains.
    """

    def replace_all(matching: pl.Series) -> pl.Series:
        delimited = matching.str.replace_all(pattern, f"{_MATCH_DELIMITER}${{0}}{_MATCH_DELIMITER}")
        segments = delimited.str.join(_TEXT_DELIMITER).item().split(_MATCH_DELIMITER)
        segments[1::2] = map(cache(replace), segments[1::2])
        return pl.Series("".join(segments).split(_TEXT_DELIMITER))

    return transform_matching(texts, prefilter or pattern, replace_all)
