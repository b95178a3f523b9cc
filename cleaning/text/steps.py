"""The text steps by name, in the order in which they run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cleaning.errors import CleaningError
from cleaning.text import characters, markup, masking, stated_ratings, tokenization
from cleaning.text.series import remove_delimiters

ResolvedStep = Mapping[str, Any]
"""An entry of a resolved recipe's `steps`: its `name`, `kind`, `version` and `settings`."""


@dataclass(frozen=True)
class TextStep:
    """Increment `version` with any change to what the step returns: the recipe's hash covers it.

    A step that contributes to `original_text` must also extend `changed_inputs`, a pattern that matches every text for
    which an earlier version returned something else. A rebuild can't verify the published hashes of those texts.
    """

    version: int
    description: str
    transform: Callable[..., pl.Series]
    takes_language: bool = False
    settings: tuple[str, ...] = ()
    required_steps: tuple[str, ...] = ()
    changed_inputs: str | None = None


TEXT_STEPS = {
    "mojibake": TextStep(
        3,
        "repairs text decoded with the wrong encoding",
        characters.repair_mojibake,
        takes_language=True,
        changed_inputs=characters.MISDECODED_EMOJI,
    ),
    "markup": TextStep(2, "removes HTML and BBCode tags", markup.remove_markup, changed_inputs=markup.CHANGED_INPUTS),
    "entities": TextStep(1, "decodes HTML entities", markup.decode_entities),
    "unicode": TextStep(
        2, "composes letters and removes invisible characters", characters.normalize_unicode, changed_inputs="\u0307"
    ),
    "spoiler_label": TextStep(1, "removes the site's spoiler label", markup.remove_spoiler_label),
    "mask": TextStep(
        2,
        "masks contact details and account numbers",
        masking.mask_personal_data,
        changed_inputs=masking.CHANGED_INPUTS,
    ),
    "mask_ratings": TextStep(1, "masks the ratings that texts state", stated_ratings.mask_ratings),
    "emoji": TextStep(1, "removes emoji and pictographs", characters.remove_emoji),
    "spelling": TextStep(2, "corrects Turkish spelling in context", tokenization.correct_spelling, takes_language=True),
    "lowercase": TextStep(1, "lower-cases by the language's rules", characters.lowercase_texts, takes_language=True),
    "punctuation": TextStep(1, "collapses repeated punctuation", tokenization.collapse_punctuation),
    "stretched": TextStep(
        1,
        "collapses repeated letters",
        tokenization.collapse_repeated_letters,
        takes_language=True,
        required_steps=("lowercase",),
    ),
    "tokens": TextStep(3, "splits punctuation and suffixes from words", tokenization.tokenize_texts),
    "typos": TextStep(
        1,
        "corrects the words in the typo map",
        tokenization.correct_typos,
        settings=("typos",),
        required_steps=("lowercase", "tokens"),
    ),
}

MASK_STEP = "mask"  # every recipe has it


def get_last_masking_step(steps: Sequence[ResolvedStep]) -> str:
    """The step whose output the columns `original_text`, `title` and `reply` are."""
    return "mask_ratings" if any(step["name"] == "mask_ratings" for step in steps) else MASK_STEP


def run_text_steps(texts: pl.Series, steps: Sequence[ResolvedStep], language: str) -> Iterator[tuple[str, pl.Series]]:
    """Yields the name and output of each text step in `steps`."""
    texts = remove_delimiters(texts)
    for step in steps:
        if step["kind"] != "text":
            continue
        name = step["name"]
        definition = TEXT_STEPS.get(name)
        if definition is None or step["version"] > definition.version:
            raise CleaningError(f"the recipe needs version {step['version']} of the step {name!r}; upgrade derlem")
        language_argument = {"language": language} if definition.takes_language else {}
        texts = definition.transform(texts, **step["settings"], **language_argument)
        yield name, texts


def clean_original_texts(texts: pl.Series, steps: Sequence[ResolvedStep], language: str) -> pl.Series:
    """Runs the steps that remove markup and personal data, and no later ones."""
    if texts.null_count() == len(texts):
        return texts
    last_step = get_last_masking_step(steps)
    for name, output in run_text_steps(texts, steps, language):
        if name == last_step:
            return output.str.strip_chars()
    raise CleaningError(f"the recipe lacks the step {MASK_STEP!r}")
