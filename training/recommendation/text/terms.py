"""The vocabulary of terms, and each review's term counts."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.recommendation.corpus import Corpus
from training.recommendation.text.tagging import Tagger, create_tagger

_MIN_WORD_COUNT = 3
_MAX_TERMS = 30_000


@dataclass
class TermIndex:
    terms: list[str]
    """By descending frequency."""
    tags: Array
    term_ids_by_word: dict[str, int]
    counts: sparse.csr_array
    """Reviews by terms, for the reviews that `Corpus.iterate_batches` yields."""
    tag_word: Tagger

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self:
        tag_word = create_tagger(corpus.export.manifest.language)
        word_counts: Counter[str] = Counter()
        for _, (texts,) in corpus.iterate_batches("text"):
            word_counts.update(" ".join(texts).split())
        tagged_words = {word: tag_word(word) for word, count in word_counts.most_common() if count >= _MIN_WORD_COUNT}

        term_counts: Counter[str] = Counter()
        tags_by_term: dict[str, str] = {}
        for word, (term, tag) in tagged_words.items():
            if term:
                term_counts[term] += word_counts[word]
                tags_by_term.setdefault(term, tag)
        terms = [term for term, _ in term_counts.most_common(_MAX_TERMS)] or [""]
        term_ids = {term: term_id for term_id, term in enumerate(terms)}
        term_ids_by_word = {word: term_ids[term] for word, (term, _) in tagged_words.items() if term in term_ids}

        tags = np.array([tags_by_term.get(term, "") for term in terms])
        batches = [count_terms(texts, term_ids_by_word, len(terms)) for _, (texts,) in corpus.iterate_batches("text")]
        return cls(terms, tags, term_ids_by_word, sparse.vstack(batches, format="csr"), tag_word)


def count_terms(texts: list[str], term_ids_by_word: dict[str, int], term_count: int) -> sparse.csr_array:
    """Returns a matrix of texts by terms."""
    word_lists = [text.split() for text in texts]
    lengths = np.array([len(words) for words in word_lists], dtype=int)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    term_ids = np.array([term_ids_by_word.get(word, -1) for words in word_lists for word in words], dtype=np.int32)
    is_known = term_ids >= 0
    ones = np.ones(int(is_known.sum()), np.float32)
    return sparse.csr_array((ones, (rows[is_known], term_ids[is_known])), shape=(len(texts), term_count))
