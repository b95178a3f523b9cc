"""Short reviews that are generated from a name. Their embeddings stand in for labelled examples."""

from collections.abc import Sequence

import numpy as np

from training.arrays import Array
from training.topics.encoder import Encoder

# Pairs of a positive and a negative sentence. The encoder is multilingual, so other languages use the English ones.
_TEMPLATES = {
    "en": (
        ("The {} is great.", "The {} is terrible."),
        ("I liked the {}.", "I did not like the {}."),
        ("Excellent {}.", "Poor {}."),
        ("No problems with the {}.", "There is a problem with the {}."),
    ),
    "tr": (
        ("{} harika.", "{} berbat."),
        ("{} çok iyi, beğendim.", "{} iyi değil, beğenmedim."),
        ("Mükemmel {}.", "Kötü {}."),
        ("{} sorunsuz.", "{} sorunlu."),
    ),
}
_PRONOUNS = {"en": "it", "tr": "bu"}


def get_pronoun(language: str) -> str:
    """The name of no topic."""
    return _PRONOUNS.get(language, _PRONOUNS["en"])


def embed_prompts(encoder: Encoder, names: Sequence[str], language: str) -> Array:
    """The shape is (names, templates, 2, dimensions), with the positive sentence first."""
    templates = _TEMPLATES.get(language, _TEMPLATES["en"])
    prompts = [template.format(name) for name in names for pair in templates for template in pair]
    return encoder.encode(prompts).reshape(len(names), len(templates), 2, -1)


def compute_name_offsets(encoder: Encoder, names: Sequence[str], language: str) -> Array:
    """Names by dimensions: how each name moves the mean embedding of the prompts from that of a pronoun's."""
    means = embed_prompts(encoder, [get_pronoun(language), *names], language).mean(axis=(1, 2))
    return np.asarray(means[1:] - means[0])
