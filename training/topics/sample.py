"""Draws a sample of bounded size from a stream of texts."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

from training.topics.cache import compute_key

_MAX_TEXT_LENGTH = 1000  # so that a sample of long reviews still covers many
_MIN_TEXT_COST = 20


@dataclass(frozen=True)
class Sample:
    texts: list[str]
    """Distinct, and ordered by their hashes, so that every prefix is a random sample too."""
    polarities: list[int]
    """That of each text's rating."""
    corpus_size: int

    def get_prefix(self, max_character_count: int) -> list[str]:
        for index, text in enumerate(self.texts):
            max_character_count -= _compute_cost(text)
            if max_character_count < 0:
                return self.texts[:index]
        return self.texts


def draw_sample(reviews: Iterable[tuple[str, int]], max_character_count: int) -> Sample:
    """`reviews` yields texts with their polarities.

    The texts with the lowest hashes are kept. So their order is irrelevant, and new texts displace few old ones.
    """
    heap: list[tuple[int, str, int]] = []
    kept_texts: set[str] = set()
    character_count = 0
    corpus_size = 0
    evicted_priority: int | None = None
    for full_text, polarity in reviews:
        corpus_size += 1
        text = full_text[:_MAX_TEXT_LENGTH]
        priority = -int.from_bytes(compute_key(text))
        if not text or text in kept_texts or (evicted_priority is not None and priority <= evicted_priority):
            continue
        heapq.heappush(heap, (priority, text, polarity))
        kept_texts.add(text)
        character_count += _compute_cost(text)
        while character_count > max_character_count:
            evicted_priority, evicted_text, _ = heapq.heappop(heap)
            kept_texts.remove(evicted_text)
            character_count -= _compute_cost(evicted_text)
    heap.sort(reverse=True)
    return Sample([text for _, text, _ in heap], [polarity for *_, polarity in heap], corpus_size)


def _compute_cost(text: str) -> int:
    return max(len(text), _MIN_TEXT_COST)
