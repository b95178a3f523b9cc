"""Reads CoNLL-U treebanks and two-column entity files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import conllu
from conllu.exceptions import ParseException

from turkish.errors import TurkishError

_TAG = re.compile(r"O|[BIES]-\S+")


class Word(NamedTuple):
    form: str
    lemma: str
    upos: str
    features: dict[str, str]
    head: int
    relation: str


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise TurkishError(f"{path} is not UTF-8 text: {error}") from error


def read_treebank(path: Path, *, whole_words: bool = False) -> list[list[Word]]:
    """`whole_words` merges multiword tokens, such as a word and its copula. Parts linked by `ig` are always merged."""
    try:
        parsed = conllu.parse(_read_text(path), fields=conllu.parser.DEFAULT_FIELDS)
    except ParseException as error:
        raise TurkishError(f"{path} is not CoNLL-U: {error}") from error
    sentences = []
    for number, sentence in enumerate(parsed, 1):
        rows = [row for row in sentence if isinstance(row["id"], int)]
        valid_heads = range(len(rows) + 1)
        if any(
            row["id"] != word_id or row.get("head") not in valid_heads or not row["form"]
            for word_id, row in enumerate(rows, 1)
        ):
            raise TurkishError(f"{path}, sentence {number}: each word needs ten columns, including a valid ID and HEAD")
        words = [
            Word(row["form"], row["lemma"], row["upos"], row["feats"] or {}, row["head"], row.get("deprel") or "dep")
            for row in rows
        ]
        spans = [row["id"] for row in sentence if whole_words and isinstance(row["id"], tuple) and row["id"][1] == "-"]
        merged_with_next = {word_id for start, _, end in spans for word_id in range(start, end)}
        merged_with_next |= {word_id for word_id, word in enumerate(words[:-1], 1) if word.relation == "ig"}
        if words:
            sentences.append(_merge_words(words, merged_with_next))
    if not sentences:
        raise TurkishError(f"{path} contains no sentences")
    return sentences


def _merge_words(words: list[Word], merged_with_next: set[int]) -> list[Word]:
    groups: list[list[Word]] = []
    new_ids = [0]
    for word_id, word in enumerate(words, 1):
        if word_id - 1 not in merged_with_next:
            groups.append([])
        groups[-1].append(word)
        new_ids.append(len(groups))
    merged = []
    for number, parts in enumerate(groups, 1):
        head_part = next((part for part in reversed(parts) if new_ids[part.head] != number), parts[-1]._replace(head=0))
        form = "".join(part.form for part in parts)
        merged.append(head_part._replace(form=form, lemma=parts[0].lemma, head=new_ids[head_part.head]))
    return merged


def read_entities(path: Path) -> list[list[tuple[str, str]]]:
    """Reads one token per line, with its tag in the last column. An empty line ends a sentence."""

    def parse_sentences() -> Iterator[list[tuple[str, str]]]:
        sentence: list[tuple[str, str]] = []
        for number, line in enumerate([*_read_text(path).splitlines(), ""], 1):
            columns = line.split()
            if not columns or columns[0] == "-DOCSTART-":
                yield sentence
                sentence = []
            elif len(columns) > 1 and _TAG.fullmatch(tag := columns[-1]):
                sentence.append((columns[0], {"E": "I", "S": "B"}.get(tag[0], tag[0]) + tag[1:]))
            elif columns != ["O"]:
                raise TurkishError(
                    f"{path}, line {number}: expected a token and a tag such as B-PERSON, not {line!r:.60}"
                )

    sentences = list(filter(None, parse_sentences()))
    if not sentences:
        raise TurkishError(f"{path} contains no sentences")
    return sentences
