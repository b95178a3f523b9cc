"""Keeps, for each topic, the few sentences that praise it and criticize it most clearly."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from training.topics.annotator import TopicLabel
from training.topics.clauses import split_clauses, split_sentences
from training.topics.sentiment import Sentiment

_QUOTE_COUNT = 3  # for each topic and sentiment
_IDEAL_LENGTH = 50
_MAX_LENGTH = 200


@dataclass(frozen=True)
class Quote:
    review_id: str
    sentiment: Sentiment
    text: str


class QuoteCollector:
    def __init__(self) -> None:
        self._best: dict[tuple[str, Sentiment], list[tuple[float, Quote]]] = defaultdict(list)

    def add_review(self, review_id: str, text: str, labels: Mapping[str, TopicLabel], polarity: int) -> None:
        for name, label in labels.items():
            if label.mention is None or label.sentiment == "neutral":
                continue
            sign = 1 if label.sentiment == "positive" else -1
            score = 0.2 * min(label.mention.strength, 3) + min(sign * label.mention.sentiment_score, 0.8)
            score += 0.3 * sign * polarity
            best = self._best[name, label.sentiment]
            if len(best) == _QUOTE_COUNT and score <= best[-1][0]:
                continue
            clause = split_clauses(text)[label.mention.clause_index]
            sentence = _find_sentence(clause, text)
            quote = Quote(review_id, label.sentiment, sentence or clause)
            # A good quote says more than "great sound", and most of it is about the topic.
            score -= 0.5 * max(1 - len(clause) / _IDEAL_LENGTH, 0)
            score -= 0.6 * (1 - len(clause) / len(sentence) if sentence else 1)
            if all(quote.text != other.text for _, other in best):
                best.append((score, quote))
                best.sort(key=lambda entry: -entry[0])
                del best[_QUOTE_COUNT:]

    def list_quotes(self, name: str) -> list[Quote]:
        """The negative ones first, and the best first within each sentiment."""
        return [quote for _, quote in (*self._best[name, "negative"], *self._best[name, "positive"])]


def _find_sentence(clause: str, text: str) -> str | None:
    """The sentence that contains `clause`, unless it is too long."""
    sentences = (" ".join(sentence.split()) for sentence in split_sentences(text))
    return next((sentence for sentence in sentences if clause in sentence and len(sentence) <= _MAX_LENGTH), None)
