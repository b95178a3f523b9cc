"""Each item's pros and cons, as quotes from its reviews."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from training.catalogue import Item, get_item
from training.exports import Export
from training.polarity import NEGATIVE, POSITIVE
from training.recommendation.corpus import Corpus, Interactions
from training.recommendation.text.quotes import extract_quotes
from training.recommendation.text.terms import TermIndex


@dataclass(frozen=True)
class AspectOpinion:
    aspect: str
    mentions: int
    """The number of the item's reviews of this polarity that contain `aspect`."""
    quote: str
    review_id: str


@dataclass(frozen=True)
class Summary:
    item: str
    item_title: str | None
    positive_reviews: int
    negative_reviews: int
    pros: list[AspectOpinion]
    cons: list[AspectOpinion]


class Opinions:
    """Indexes the rows of `extract_quotes` by item and polarity."""

    def __init__(self, items: Sequence[Item], interactions: Interactions, quote_rows: Iterable[dict[str, Any]]) -> None:
        self._items = items
        self._review_counts = {
            polarity: np.bincount(interactions.item[interactions.polarity == polarity], minlength=len(items))
            for polarity in (POSITIVE, NEGATIVE)
        }
        self._opinions: dict[tuple[int, bool], list[AspectOpinion]] = defaultdict(list)
        for row in quote_rows:
            opinion = AspectOpinion(row["aspect"], row["mentions"], row["text"], row["review_id"])
            self._opinions[row["item"], row["positive"]].append(opinion)

    @classmethod
    def from_export(cls, export: Export) -> Self:
        """Reads all three splits. It needs neither users nor a trained run."""
        corpus = Corpus.from_export(export, include_test_texts=True)
        return cls(corpus.items, corpus.interactions, extract_quotes(corpus, TermIndex.from_corpus(corpus)))

    def get_opinions(self, item_index: int, *, is_positive: bool) -> list[AspectOpinion]:
        return self._opinions.get((item_index, is_positive), [])

    def list_summaries(self, query: str | None, language: str) -> list[Summary]:
        """Returns the summary of the item with the id or title `query`, or of all items if it is None."""
        selected_item = None if query is None else get_item(self._items, query, language)
        return [
            Summary(
                item=item.id,
                item_title=item.title,
                positive_reviews=int(self._review_counts[POSITIVE][index]),
                negative_reviews=int(self._review_counts[NEGATIVE][index]),
                pros=self.get_opinions(index, is_positive=True),
                cons=self.get_opinions(index, is_positive=False),
            )
            for index, item in enumerate(self._items)
            if selected_item is None or item is selected_item
        ]
