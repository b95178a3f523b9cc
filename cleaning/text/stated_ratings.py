"""Finds and masks the ratings that texts spell out, such as `8/10`. A model can read its label from them."""

import polars as pl

from cleaning.text.series import transform_matching

RATING = "<rating>"

_DECIMALS = r"(?:[.,][0-9]{1,2}|½)?"
_UP_TO_5 = rf"[0-5]{_DECIMALS}"
_UP_TO_10 = rf"(?:10|[0-9]){_DECIMALS}"
_UP_TO_100 = rf"(?:100|[0-9]{{1,2}}){_DECIMALS}"
_LETTERS = "a-zçğıöşüİ"  # `\pL` would make the automaton several times larger
_ENGLISH_NUMBER = "zero|one|two|three|four|five|six|seven|eight|nine|ten"
_TURKISH_NUMBER = "sıfır|bir|iki|üç|dört|beş|altı|yedi|sekiz|dokuz|on"
_STARS = r"(?:\*{1,10}(?: ?1/2|½)?)"
_FORMS = (
    rf"{_UP_TO_10} ?/ ?10|{_UP_TO_5} ?/ ?5|{_UP_TO_100} ?/ ?100",
    rf"10 ?/ ?{_UP_TO_10}|5 ?/ ?{_UP_TO_5}",  # Turkish puts the scale first
    rf"(?:100|10|5|on|beş) ?[uü]zer[iıİ]nden ?(?:{_UP_TO_100}|{_TURKISH_NUMBER})",
    rf"(?:{_UP_TO_100}|{_ENGLISH_NUMBER}|{_STARS})(?: stars?)? out of (?:100|10|[45]|ten|five|four|{_STARS})",
    # `two stars` are usually a film's leads, and `5 yıldızlı` is a hotel.
    rf"{_UP_TO_10} ?stars|(?:1|one) star|(?:zero|four|five|ten) stars|(?:{_UP_TO_10}|tek|beş) ?y[ıi]ld[ıi]z",
    rf"{_UP_TO_100} ?puan(?:[ıi]|l[ıi]k)?",
    rf"(?:puan[ıi]m|notum|my (?:rating|score|vote|grade))(?: is)? ?[:=]? ?{_UP_TO_100}(?: ?/ ?(?:100|10|5))?",
    rf"(?:puan|rating|score) ?: ?{_UP_TO_100}(?: ?/ ?(?:100|10|5))?",
    r"[★⭐]{2,}[☆½]*",
)
# Rust's engine has no lookaround, so the context is captured. It excludes dates, as in `5/10/2019`, and decimals.
_BEFORE = rf"(^|[^{_LETTERS}0-9/.,★⭐]|(?:^|[^0-9])[.,])"
_AFTER = rf"($|[^{_LETTERS}0-9/.,]|[.,](?:$|[^0-9]))"
_STATED_RATING = rf"(?i){_BEFORE}[★⭐]?(?:{'|'.join(_FORMS)}){_AFTER}"


def find_stated_ratings(texts: pl.Series, titles: pl.Series) -> pl.Series:
    """Whether each review states a rating in its text or title."""
    return (texts.str.contains(_STATED_RATING) | titles.str.contains(_STATED_RATING)).fill_null(False)


def mask_ratings(texts: pl.Series) -> pl.Series:
    def replace_once(matching: pl.Series) -> pl.Series:
        return matching.str.replace_all(_STATED_RATING, f"${{1}}{RATING}${{2}}")

    def replace_twice(matching: pl.Series) -> pl.Series:
        # Adjacent ratings share a character of context, so one pass replaces only every other one.
        return transform_matching(replace_once(matching), _STATED_RATING, replace_once)

    return transform_matching(texts, _STATED_RATING, replace_twice)
