"""Selects verbatim sentences that say why reviewers like or dislike each item."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.recommendation.corpus import Corpus
from training.recommendation.text.complaints import ComplaintCollector
from training.recommendation.text.sentences import ScoredSentence, SentenceScorer, split_quotable_sentences
from training.recommendation.text.tagging import NOUN
from training.recommendation.text.terms import TermIndex

# Each limit is per group: the reviews of one item that have one polarity.
_MAX_QUOTES = 4
_MAX_CANDIDATES = 12
_MAX_REVIEWS = 40


def extract_quotes(corpus: Corpus, term_index: TermIndex) -> Iterator[dict[str, Any]]:
    """Yields the rows of quotes.jsonl: each group's best sentences, one per aspect. An aspect is a noun."""
    review_count = term_index.counts.shape[0]
    polarities = corpus.interactions.polarity[:review_count]
    groups = 2 * corpus.interactions.item[:review_count] + (polarities < 0)
    mentions = _count_mentions(term_index, groups, polarities, 2 * len(corpus.items))
    scorer = SentenceScorer(term_index, polarities, corpus.export.manifest.language)
    group_sizes = np.bincount(groups[polarities != 0], minlength=mentions.shape[0])
    complaints = ComplaintCollector(term_index, mentions, group_sizes, corpus.export.manifest.language)

    candidates_by_group: dict[int, list[ScoredSentence]] = defaultdict(list)
    for review_index, group, text in _iterate_reviews(corpus, groups, polarities):
        complaints.add_review(group, review_index, text)
        sentences = split_quotable_sentences(text)
        if not sentences:
            continue
        span = slice(mentions.indptr[group], mentions.indptr[group + 1])
        group_mentions = dict(zip(mentions.indices[span].tolist(), mentions.data[span].tolist(), strict=True))
        scored_sentences = (scorer.score_sentence(sentence, review_index, group_mentions) for sentence in sentences)
        if best_sentence := max(filter(None, scored_sentences), default=None):
            candidates_by_group[group] = heapq.nlargest(_MAX_CANDIDATES, [*candidates_by_group[group], best_sentence])

    for group in sorted({*candidates_by_group, *complaints.list_groups()}):
        item_index, is_negative = divmod(group, 2)
        best_by_aspect = {candidate.aspect_id: candidate for candidate in reversed(candidates_by_group[group])}
        quotes = [best_by_aspect.pop(quote.aspect_id, quote) for quote in complaints.list_quotes(group)]
        for quote in quotes + heapq.nlargest(_MAX_QUOTES - len(quotes), best_by_aspect.values()):
            yield {
                "review_id": corpus.review_ids[quote.review_index],
                "user": corpus.get_user_name(int(corpus.interactions.user[quote.review_index])),
                "item": item_index,
                "positive": not is_negative,
                "aspect": term_index.terms[quote.aspect_id],
                "mentions": int(mentions[group, quote.aspect_id]),
                "text": quote.text,
            }


def _count_mentions(term_index: TermIndex, groups: Array, polarities: Array, group_count: int) -> sparse.csr_array:
    """Returns groups by terms: the number of the group's reviews that contain each noun."""
    counts = term_index.counts
    is_polar = np.abs(polarities).astype(np.float32)
    group_reviews = sparse.csr_array((is_polar, (groups, np.arange(len(groups)))), (group_count, len(groups)))
    is_noun = (term_index.tags == NOUN)[counts.indices].astype(np.float32)
    review_nouns = sparse.csr_array((is_noun, counts.indices, counts.indptr), counts.shape)
    mentions = group_reviews @ review_nouns
    mentions.sort_indices()
    return mentions


def _iterate_reviews(corpus: Corpus, groups: Array, polarities: Array) -> Iterator[tuple[int, int, str]]:
    """Yields the index, group and original text of each group's first reviews that mention no spoiler."""
    review_counts: Counter[int] = Counter()
    for rows, (original_texts, texts) in corpus.iterate_batches("original_text", "text"):
        for index, original_text, text in zip(range(rows.start, rows.stop), original_texts, texts, strict=True):
            group = int(groups[index])
            if polarities[index] and review_counts[group] < _MAX_REVIEWS and "spoil" not in text:
                review_counts[group] += 1
                yield index, group, original_text or text
