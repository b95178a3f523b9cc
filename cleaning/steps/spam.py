"""Detects spam and keyboard noise. The rules are narrow, since a short or sloppy review is still a review."""

import polars as pl

from cleaning.text.masking import PLACEHOLDERS
from turkish.letters import VOWELS

_VOWELS = VOWELS + "yéèêáàóúíä"
_NOISE = r"[bcçdfgğhjklmnpqrsştvwxz]{7}|qwert|asdf|sdfg|zxcv|hjkl|(?:asd){2}|[0-9]{13}"
_KEYBOARD_ROWS = ("qwertyuıopğü", "qwertyuiop", "asdfghjklşi", "zxcvbnmöç")
_ADJACENT_KEYS = "|".join(sorted({row[start : start + 4] for row in _KEYBOARD_ROWS for start in range(len(row) - 3)}))
# Shorter fragments that accompany keyboard noise: `qwe`, `sdasd`, `jkljk`, `aaaa`.
_NOISE_FRAGMENT = (
    rf"\S*(?:{_ADJACENT_KEYS}|qw|asd|dsa|[bcçdfgğhjklmnpqrsştvwxz]{{4}}|aaaa|j[dfghklsx]|[dfghksx]j|[xw]\S*[xwz])\S*"
    r"|\b[ads]+\b|\S{20,}"
)
_WORD_WITH_VOWEL = rf"(?:[{_VOWELS}]\pL\pL|\pL[{_VOWELS}]\pL|\pL\pL[{_VOWELS}]|[^\p{{Latin}}\PL]{{2}})"
_PLACEHOLDER = "|".join(PLACEHOLDERS)
# These count only in a text that also has a placeholder, such as a link or a phone number.
_ADVERTISING_PHRASE = (
    r"(?:^| )(?:bahis|casino|escort|viagra|bedava|ücretsiz|takipçi|tıkla(?:yın|yınız)?|abone ol(?:un|mayı)?"
    r"|kanalıma|sitemiz[ei]?|hd izle|full izle|click here|subscribe|promo code|discount code|buy now"
    r"|free download|for free at|earn money|make money)(?: |$)"
)


def get_drop_reason() -> pl.Expr:
    text = pl.col("text")
    token_count = pl.col("token_count")
    placeholder_count = text.str.count_matches(_PLACEHOLDER)
    has_placeholder = placeholder_count > 0
    prose = text.str.replace_all(_PLACEHOLDER, "")
    letter_count = prose.str.replace_all(r"\P{L}+", "").str.len_chars()
    has_no_vowels = (letter_count >= 8) & ~prose.str.contains(rf"[{_VOWELS}]|[^\p{{Latin}}\P{{L}}]")
    conditions_by_reason = {
        "advertising": has_placeholder & (token_count <= 80) & text.str.contains(_ADVERTISING_PHRASE),
        "little but links": has_placeholder & (letter_count < placeholder_count * 10),
        "no words": letter_count == 0,
        "keyboard noise": _is_only_noise(text) | has_no_vowels,
        "the same words over and over": _is_only_repetition(text, prose, token_count),
    }
    return pl.coalesce(pl.when(condition).then(pl.lit(reason)) for reason, condition in conditions_by_reason.items())


def _is_only_noise(text: pl.Expr) -> pl.Expr:
    """False for a real review that is padded with noise to reach a site's minimum length."""
    without_noise = text.str.replace_all(rf"\S*(?:{_NOISE}|\S{{50}})\S*", "")
    is_mostly_noise = without_noise.str.len_chars() * 2 < text.str.len_chars()
    remainder = pl.when(is_mostly_noise).then(without_noise).str.replace_all(f"{_PLACEHOLDER}|{_NOISE_FRAGMENT}", "")
    return is_mostly_noise & ~remainder.str.contains(_WORD_WITH_VOWEL)


def _is_only_repetition(text: pl.Expr, prose: pl.Expr, token_count: pl.Expr) -> pl.Expr:
    """False for a real review that is padded with a repeated token."""
    distinct_count = text.str.split(" ").list.n_unique()
    is_repetitive = (token_count >= 12) & (distinct_count * 5 <= token_count) & (distinct_count <= 50)
    is_unique_word = pl.element().is_unique() & pl.element().str.contains(_WORD_WITH_VOWEL)
    unique_word_count = pl.when(is_repetitive).then(prose).str.split(" ").list.eval(is_unique_word).list.sum()
    return is_repetitive & (unique_word_count < 2)
