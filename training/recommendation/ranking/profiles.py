"""Opinion profiles (Yang and Fang, 2014), and their similarity by F2EXP.

An item has a positive and a negative profile, each the term counts of its reviews of that polarity. A user's
positive profile sums those of the items that they liked, and the negative one those of the items that they disliked.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.polarity import NEGATIVE, POSITIVE
from training.recommendation.config import Representation
from training.recommendation.corpus import Corpus
from training.recommendation.text import opinosis
from training.recommendation.text.tagging import NOUN
from training.recommendation.text.terms import TermIndex, count_terms

# Limits of the `frequent` representations.
_MAX_PROFILE_TERMS = 100
_MAX_STORED_TERMS = 400  # that an item contributes to a user's profile
# Limits of the `summaries` representation.
_MAX_SUMMARIZED_REVIEWS = 30  # per item and polarity
_MAX_SUMMARIZED_CHARACTERS = 3000  # per review
_SENTENCE_END_PATTERN = re.compile(r" [.!?](?= |$)")
_F2EXP_IDF_EXPONENT = 0.35


def keep_top_terms(counts: sparse.csr_array, max_terms: int) -> sparse.csr_array:
    """Returns a copy with each row's highest counts. Ties go to the lower index, which is the more frequent term."""
    counts = counts.copy()
    for row in np.flatnonzero(np.diff(counts.indptr) > max_terms):
        span = slice(counts.indptr[row], counts.indptr[row + 1])
        values = counts.data[span]
        sort_keys = counts.indices[span] / counts.shape[1] - values.astype(float)
        values[np.argpartition(sort_keys, max_terms)[max_terms:]] = 0
    counts.eliminate_zeros()
    return counts


@dataclass
class OpinionProfiles:
    representation: Representation
    term_counts: list[sparse.csr_array]
    """Items by terms: for positive reviews, then for negative reviews."""

    @classmethod
    def from_corpus(
        cls, representation: Representation, corpus: Corpus, term_index: TermIndex, review_mask: Array
    ) -> Self:
        """Counts only the reviews in `review_mask`."""
        term_counts = []
        for polarity in (POSITIVE, NEGATIVE):
            is_selected = review_mask & (corpus.interactions.polarity == polarity)
            count_item_terms = _count_summary_terms if representation == "summaries" else _count_review_terms
            counts = count_item_terms(corpus, term_index, is_selected)
            if representation == "nouns":
                counts.data *= (term_index.tags == NOUN)[counts.indices]
                counts.eliminate_zeros()
            if representation.startswith("frequent"):
                counts = keep_top_terms(counts, _MAX_STORED_TERMS)
            term_counts.append(counts)
        return cls(representation, term_counts)

    def _apply_representation(self, counts: sparse.csr_array) -> sparse.csr_array:
        if self.representation.startswith("frequent"):
            counts = keep_top_terms(counts, _MAX_PROFILE_TERMS)
        return counts.sign() if self.representation.endswith("unique") else counts

    @cached_property
    def _term_weights(self) -> list[sparse.csr_array]:
        """Each polarity has its own collection statistics."""
        return [_compute_f2exp_weights(self._apply_representation(counts)) for counts in self.term_counts]

    def compute_similarities(self, liked: sparse.csr_array, disliked: sparse.csr_array) -> list[Array]:
        """Returns four matrices of users by items, for the (user, item) polarities ++, +-, -+ and --."""
        user_profiles = [
            self._apply_representation(items @ counts).sign()
            for items, counts in zip((liked, disliked), self.term_counts, strict=True)
        ]
        return [(profiles @ weights).toarray() for profiles in user_profiles for weights in self._term_weights]


def _compute_f2exp_weights(profiles: sparse.csr_array) -> sparse.csr_array:
    """Returns terms by items: what a term adds to the similarity if a user's profile has it too."""
    lengths = profiles.sum(axis=1)
    document_frequencies = np.bincount(profiles.indices, minlength=profiles.shape[1])
    profile_count = np.count_nonzero(lengths)
    length_norms = np.repeat(0.5 + 0.5 * lengths * profile_count / max(lengths.sum(), 1), np.diff(profiles.indptr))
    idf = ((profile_count + 1) / document_frequencies[profiles.indices]) ** _F2EXP_IDF_EXPONENT
    weights = profiles.data / (profiles.data + length_norms) * idf
    return sparse.csr_array((weights.astype(np.float32), profiles.indices, profiles.indptr), profiles.shape).T.tocsr()


def _count_review_terms(corpus: Corpus, term_index: TermIndex, review_mask: Array) -> sparse.csr_array:
    rows = np.flatnonzero(review_mask).astype(np.int32)
    shape = len(corpus.items), term_index.counts.shape[0]
    item_reviews = sparse.csr_array((np.ones(len(rows), np.float32), (corpus.interactions.item[rows], rows)), shape)
    return item_reviews @ term_index.counts


def _count_summary_terms(corpus: Corpus, term_index: TermIndex, review_mask: Array) -> sparse.csr_array:
    texts_by_item: dict[int, list[str]] = defaultdict(list)
    for rows, (texts,) in corpus.iterate_batches("text"):
        items = corpus.interactions.item[rows].tolist()
        for text, item, is_selected in zip(texts, items, review_mask[rows], strict=True):
            if is_selected and len(texts_by_item[item]) < _MAX_SUMMARIZED_REVIEWS:
                texts_by_item[item].append(text[:_MAX_SUMMARIZED_CHARACTERS])
    summaries = []
    for item in range(len(corpus.items)):
        sentences = [
            [*sentence.split(), "."] for text in texts_by_item[item] for sentence in _SENTENCE_END_PATTERN.split(text)
        ]
        paths = opinosis.summarize_sentences(sentences, term_index.tag_word)
        summaries.append(" ".join(word for path in paths for word in path))
    return count_terms(summaries, term_index.term_ids_by_word, len(term_index.terms))
