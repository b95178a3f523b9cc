"""Detects reviews that are not in their source's language."""

import threading
from functools import cache
from typing import Any

import polars as pl

from cleaning.errors import CleaningError

# Detection is only 80% accurate on four words.
_MIN_WORDS = 10
_SAMPLE_CHARACTERS = 1000
# Lists of names and titles match no language well, so the other language must be probable in itself.
_MIN_OTHER_PROBABILITY = 0.5
_MAX_EXPECTED_PROBABILITY = 0.01

# The detector takes 100 µs per text, so it runs only on those where under 1 word in 16 is one of these.
_STOP_WORDS = {
    "tr": "bir|ve|bu|çok|cok|ama|için|icin|gibi|daha|kadar|değil|degil|iyi|güzel|guzel|olarak|olan|hiç|yok",
    "en": "the|and|of|this|that|with|it|you|but|not|have|are|is|to",
}
_WORDS_PER_STOP_WORD = 16
_detector_lock = threading.Lock()  # prevents threads from loading the model concurrently


def get_drop_reason(language: str) -> pl.Expr:
    sample = pl.col("text").str.head(_SAMPLE_CHARACTERS)
    word_count = sample.str.count_matches(r"\p{L}{2,}")
    is_candidate = pl.col("reason").is_null() & (word_count >= _MIN_WORDS)
    if language in _STOP_WORDS:
        stop_word_count = sample.str.count_matches(f" (?:{_STOP_WORDS[language]}) ")
        # The lower bound makes a text with a single stop word a candidate, however short it is.
        is_candidate &= stop_word_count * _WORDS_PER_STOP_WORD < word_count.clip(lower_bound=_WORDS_PER_STOP_WORD + 1)
    return pl.when(is_candidate).then(sample).map_batches(lambda texts: _classify_texts(texts, language), pl.String)


def _classify_texts(texts: pl.Series, language: str) -> pl.Series:
    with _detector_lock:
        detector = _load_detector()
    if language not in detector.labels:
        raise CleaningError(f"the step 'language' doesn't support the language {language!r}; remove the step")

    def classify_text(text: str) -> str | None:
        ranking = detector.rank(text)
        detected_language, probability = ranking[0]
        is_other_language = (
            detected_language != language
            and probability >= _MIN_OTHER_PROBABILITY
            and dict(ranking)[language] < _MAX_EXPECTED_PROBABILITY
        )
        return f"written in {detected_language}" if is_other_language else None

    return pl.Series([text and classify_text(text) for text in texts.to_list()], dtype=pl.String)


@cache
def _load_detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
