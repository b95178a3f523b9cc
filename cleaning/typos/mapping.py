"""Typo maps: TSV files with a typo and its correction on each line."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from cleaning.errors import CleaningError
from cleaning.input_files import read_text_file
from cleaning.text import characters, tokenization

BUILT_IN = "built-in"
_BUILT_IN_DIRECTORY = Path(__file__).parent
_HEADER = ("typo", "correction")


def load_typo_map(file_names: Sequence[str], language: str) -> dict[str, str]:
    """Later files override earlier ones, and a word mapped to itself removes an earlier entry."""
    built_in_path = _BUILT_IN_DIRECTORY / f"{language}.tsv"
    corrections: dict[str, str] = {}
    for name in file_names:
        if name != BUILT_IN:
            corrections |= _read_typo_map(Path(name), language)
        elif built_in_path.is_file():
            corrections |= _read_typo_map(built_in_path, language)
    corrections = {typo: correction for typo, correction in sorted(corrections.items()) if typo != correction}
    return {typo: _resolve_correction(typo, corrections, ()) for typo in corrections}


def _resolve_correction(word: str, corrections: dict[str, str], visited: tuple[str, ...]) -> str:
    """Applies the map transitively, so that no correction contains a typo."""
    chain = (*visited, word)
    if word in visited:
        raise CleaningError(f"the typo map has a cycle: {' -> '.join(chain)}")
    if word not in corrections:
        return word
    return " ".join(_resolve_correction(token, corrections, chain) for token in corrections[word].split())


def _read_typo_map(path: Path, language: str) -> dict[str, str]:
    entries = list(_iter_entries(path))
    typos = _normalize_cells([typo for _, typo, _ in entries], language)
    corrections = _normalize_cells([correction for _, _, correction in entries], language)
    typo_map: dict[str, str] = {}
    for (line_number, _, _), typo, correction in zip(entries, typos, corrections, strict=True):
        if " " in typo or not (typo and correction):
            raise CleaningError(f"{path}, line {line_number}: a typo must be one token, and {typo!r} is not")
        if typo_map.get(typo, correction) != correction:
            raise CleaningError(f"{path}, line {line_number}: {typo!r} is already mapped to {typo_map[typo]!r}")
        typo_map[typo] = correction
    return typo_map


def _iter_entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Yields each entry's line number, typo and correction."""
    for line_number, line in enumerate(read_text_file(path).splitlines(), 1):
        # Further columns are notes, such as the counts and examples of `derlem typos`.
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        typo = cells[0]
        correction = cells[1] if len(cells) > 1 else ""
        is_header = (typo.lower(), correction.lower()) == _HEADER
        if is_header or typo.startswith("#") or not (typo or correction):
            continue
        if not (typo and correction):
            raise CleaningError(f"{path}, line {line_number}: expected a typo, a tab and its correction")
        yield line_number, typo, correction


def _normalize_cells(cells: list[str], language: str) -> list[str]:
    """Entries are matched against cleaned tokens, so they go through the same steps: `Don't` becomes `don ' t`."""
    texts = characters.normalize_unicode(pl.Series(cells, dtype=pl.String))
    texts = characters.lowercase_texts(texts, language)
    texts = tokenization.collapse_punctuation(texts)
    return tokenization.tokenize_texts(texts).to_list()
