"""Properties that BLEU doesn't measure. The target of each is the references' own value."""

from collections.abc import Sequence
from itertools import chain, islice, pairwise

import numpy as np

from training.generation.data.copy_detection import NgramSet

_VOCABULARY_SAMPLE_WORDS = 50_000
_COPY_ORDER = 15
_FOLD_COUNT = 5
_CHANCE_ACCURACY = 50.0


def measure_naturalness(
    texts: Sequence[str], references: Sequence[str], training_texts: Sequence[str]
) -> dict[str, dict[str, float | None]]:
    """The metrics of the generated texts and of the references."""
    training_words = list(map(_split_words, training_texts))
    known_words = set(chain.from_iterable(training_words))
    known_ngrams = NgramSet(training_words, _COPY_ORDER)

    def measure_texts(side: Sequence[str], detection_accuracy: float | None) -> dict[str, float | None]:
        word_lists = list(map(_split_words, side))
        sample = list(islice(chain.from_iterable(word_lists), _VOCABULARY_SAMPLE_WORDS))
        repeats_bigram = [len(set(pairwise(words))) < len(words) - 1 for words in word_lists]
        return {
            "detection_accuracy": detection_accuracy,
            "repeated_bigram_percent": _to_percent(repeats_bigram),
            "vocabulary_size": len(known_words.intersection(sample)),
            "oov_percent": _to_percent([word not in known_words for word in sample]),
            "copy_percent": _to_percent((known_ngrams.count_matches(word_lists)[0] > 0).tolist()),
        }

    return {
        "generated": measure_texts(texts, _measure_detection_accuracy(texts, references)),
        "references": measure_texts(references, _CHANCE_ACCURACY),
    }


def _split_words(text: str) -> list[str]:
    return list(filter(str.isalnum, text.split()))


def _to_percent(flags: Sequence[bool]) -> float:
    return round(100 * sum(flags) / (len(flags) or 1), 4)


def _measure_detection_accuracy(texts: Sequence[str], references: Sequence[str]) -> float | None:
    """How often logistic regression on TF-IDF unigrams and bigrams tells a generated text from a real one.

    A text and its reference share a fold. The terms are counted once, and each fold selects and weights its own.
    """
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold

    if len(texts) < _FOLD_COUNT:
        return None
    counts = CountVectorizer(token_pattern=r"\S+", ngram_range=(1, 2)).fit_transform([*texts, *references])
    is_generated = np.repeat([1, 0], len(texts))
    accuracies = []
    for train, test in GroupKFold(_FOLD_COUNT).split(is_generated, groups=np.tile(np.arange(len(texts)), 2)):
        terms = np.flatnonzero(np.bincount(counts[train].indices) >= 2)
        if not len(terms):
            return None
        weighting = TfidfTransformer(sublinear_tf=True)
        classifier = LogisticRegression().fit(weighting.fit_transform(counts[train][:, terms]), is_generated[train])
        accuracies.append(classifier.score(weighting.transform(counts[test][:, terms]), is_generated[test]))
    return round(100 * float(np.mean(accuracies)), 4)
