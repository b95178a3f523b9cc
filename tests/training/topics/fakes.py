"""A small encoder with known meanings, and reviews whose topics are known."""

import random
import re
import zlib
from functools import cache

import numpy as np

from training.topics.encoder import normalize_rows

DIMENSION_COUNT = 96
CONCEPTS = {
    "battery": ("battery", "batteries", "charger", "pil", "pili"),
    "delivery": ("delivery", "courier", "kargo", "kargosu"),
    "screen": ("screen", "pixel"),
}
POSITIVE_WORDS = ("great", "excellent", "good", "liked", "love", "problems", "harika", "mükemmel", "sorunsuz")
NEGATIVE_WORDS = ("terrible", "poor", "bad", "hate", "problem", "not", "berbat", "kötü", "sorunlu")
NEUTRAL_SENTENCES = ("I bought this phone yesterday", "My brother has this phone too", "This phone came in blue")


class FakeEncoder:
    """Averages word vectors. The words of a concept share one axis, and opinions lie on another."""

    fingerprint = "fake"

    def __init__(self):
        self.encoded_texts = []

    def encode(self, texts):
        self.encoded_texts += texts
        return normalize_rows(
            np.array([sum(map(embed_word, ["", *re.findall(r"\w+", text.lower())])) for text in texts])
        )


@cache
def embed_word(word):
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(0, 0.015, DIMENSION_COUNT).astype(np.float32)
    vector[: 1 + len(CONCEPTS)] = 0
    vector[0] = 0.7 * ((word in POSITIVE_WORDS) - (word in NEGATIVE_WORDS))
    for index, words in enumerate(CONCEPTS.values(), 1):
        if word in words:
            vector[index] = 1
    return vector


def generate_reviews(count, seed=0):
    """Returns (text, topics) pairs with distinct texts. A third of the mentions don't use the topic's name."""
    generator = random.Random(seed)
    nouns = {"battery": "charger", "delivery": "courier", "screen": "pixel"}
    reviews = []
    for index in range(count):
        topics = {name: generator.choice(["positive", "negative"]) for name in nouns if generator.random() < 0.35}
        sentences = [f"{generator.choice(NEUTRAL_SENTENCES)} {seed}{index}"]
        for name, sentiment in topics.items():
            adjective = generator.choice((POSITIVE_WORDS if sentiment == "positive" else NEGATIVE_WORDS)[:3])
            sentences.append(f"The {generator.choice([name, name, nouns[name]])} is {adjective}")
        reviews.append((". ".join(sentences) + ".", topics))
    return reviews
