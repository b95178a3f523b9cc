"""Annotates reviews with named topics. It reuses the cached model of a corpus, and the cached mentions of a text."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from training.errors import TrainingError
from training.topics.cache import Cache, CachedEncoder, compute_key
from training.topics.encoder import Encoder
from training.topics.model import Example, Mention, TopicModel, fit_topic_model
from training.topics.sample import Sample
from training.topics.sentiment import Sentiment, classify_sentiment
from training.topics.terms import split_words
from turkish.letters import fold_text

MAX_TOPIC_COUNT = 100
MAX_NAME_LENGTH = 100
MAX_EXAMPLE_COUNT = 5000
FIT_CHARACTER_COUNT = 250_000  # of the sample to which a model is fitted
_MIN_SHARED_FRACTION = 0.8


@dataclass(frozen=True)
class TopicLabel:
    sentiment: Sentiment
    mention: Mention | None
    """None if the label is the user's own, from an example."""


def validate_names(names: Sequence[str]) -> list[str]:
    """Returns the names with their spaces normalized, and without those that repeat an earlier one."""
    names_by_key: dict[str, str] = {}
    for name in (" ".join(unicodedata.normalize("NFC", name).split()) for name in names):
        if len(name) > MAX_NAME_LENGTH:
            raise TrainingError(f"the topic {name[:30]!r}... has more than {MAX_NAME_LENGTH} characters")
        if not split_words(name) or not name.isprintable():
            raise TrainingError(f"the topic {name!r} is not a name: it must be printable and contain a letter")
        names_by_key.setdefault(fold_text(name), name)
    if len(names_by_key) > MAX_TOPIC_COUNT:
        raise TrainingError(f"{len(names_by_key):,} topics are named, and the limit is {MAX_TOPIC_COUNT}")
    return list(names_by_key.values())


class Annotator:
    def __init__(
        self,
        names: Sequence[str],
        sample: Sample,
        *,
        corpus_name: str,
        language: str,
        encoder: Encoder,
        cache: Cache,
        examples: Sequence[Example] = (),
    ) -> None:
        """`names` are from `validate_names`. `corpus_name` identifies the corpus as it grows."""
        if not re.fullmatch("[a-z]{2,3}", language):  # `TR` would be an unknown language, which has no lemmas
            raise TrainingError(f"{language!r} is not a language code: use one such as tr or en")
        self.names = list(names)
        self._encoder = CachedEncoder(encoder, cache)
        self._cache = cache
        self._labels_by_text = {example.text: example.topics for example in examples}
        settings = json.dumps([_compute_code_fingerprint(), encoder.fingerprint, language, self.names, examples])
        content = self._load_model(settings, corpus_name, sample.get_prefix(FIT_CHARACTER_COUNT), language, examples)
        self._model = TopicModel.from_bytes(content)
        self._namespace = compute_key("mentions", settings, hashlib.sha256(content).hexdigest()).hex()
        self.computed_count = 0
        """The number of distinct texts so far whose mentions were not in the cache."""

    def annotate(self, texts: Sequence[str], rating_polarities: Sequence[int]) -> list[dict[str, TopicLabel]]:
        """Each text's topics, in the order of `names`. A polarity is 1, -1, or 0 for a middling or absent rating."""
        values = self._cache.get_or_compute(self._namespace, texts, self._compute_mentions)
        return [
            self._build_labels(text, [Mention(*fields) for fields in json.loads(value)], polarity)
            for text, value, polarity in zip(texts, values, rating_polarities, strict=True)
        ]

    def _build_labels(self, text: str, mentions: list[Mention], polarity: int) -> dict[str, TopicLabel]:
        if (sentiments := self._labels_by_text.get(text)) is not None:
            return {name: TopicLabel(sentiments[name], None) for name in self.names if name in sentiments}
        return {
            self.names[mention.topic_index]: TopicLabel(classify_sentiment(mention.sentiment_score, polarity), mention)
            for mention in mentions
        }

    def _compute_mentions(self, texts: list[str]) -> list[bytes]:
        self.computed_count += len(texts)
        return [json.dumps(mentions).encode() for mentions in self._model.find_mentions(self._encoder, texts)]

    def _load_model(
        self, settings: str, corpus_name: str, texts: Sequence[str], language: str, examples: Sequence[Example]
    ) -> bytes:
        """Fits a model, unless the cached one's sample is nearly the same. So a few new reviews change no old label."""
        model_key = compute_key("model", settings, corpus_name)
        sample_key = compute_key("sample", settings, corpus_name)
        text_keys = [compute_key(text).hex() for text in texts]
        values = self._cache.read_values([model_key, sample_key])
        if len(values) == 2:
            cached_text_keys = set(json.loads(values[sample_key]))
            shared_count = len(cached_text_keys.intersection(text_keys))
            if shared_count >= _MIN_SHARED_FRACTION * max(len(text_keys), len(cached_text_keys)):
                return values[model_key]
        content = fit_topic_model(self._encoder, self.names, texts, language, examples).to_bytes()
        self._cache.write_values({model_key: content, sample_key: json.dumps(text_keys).encode()})
        return content


@cache
def _compute_code_fingerprint() -> str:
    """Any change to this package invalidates the cached models and mentions."""
    paths = sorted(path for path in Path(__file__).parent.iterdir() if path.suffix in (".py", ".tsv"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
