"""Scores a column for a field, by its name and its values together. A score of 0 rules the column out."""

from collections.abc import Callable

from crawler.schema_inference.column_profile import ColumnProfile
from crawler.schema_inference.name_evidence import STANDARD_SCORE, is_uninformative, score_name
from crawler.schema_inference.vocabulary import find_roles, load_vocabulary, normalize_name

VALUES_ONLY_SCORE = 0.3  # below the score of any name that is accepted

_MIN_NAME_SCORE = 0.35
_MIN_TEXT_PART_SCORE = 0.6
_LAST_RESORT_SCORE = 0.05
_MIN_TEXT_WORD_COUNT = 2.5
_MIN_TITLE_AS_TEXT_WORD_COUNT = 8
_MAX_HEADLINE_WORD_COUNT = 5
_SHORT_TEXT_FACTOR = 0.2
_MAX_LABEL_COUNT = 12
_RATING_SCALES = (5, 10)


def get_name_score(column: ColumnProfile, field: str) -> float:
    if is_resource_name(column):
        return _MIN_NAME_SCORE if field == "id" else 0
    score = score_name(column.name).get(field, 0)
    return score if score >= _MIN_NAME_SCORE else 0


def is_resource_name(column: ColumnProfile) -> bool:
    return column.name == "name" and column.resource_path_share > 0.5


def has_standard_name(column: ColumnProfile, field: str) -> bool:
    return get_name_score(column, field) >= STANDARD_SCORE


def score_text(column: ColumnProfile) -> float:
    """From 0 to 3: up to 2 for the name, and up to 1 for the values."""
    name_score = (
        2 * get_name_score(column, "text") if has_standard_name(column, "text") else get_name_score(column, "text")
    )
    if not column.holds_words:
        return _LAST_RESORT_SCORE * name_score if has_standard_name(column, "text") else 0
    if name_score:
        if column.is_categorical:  # a label, or a shop's stock headlines
            name_score *= _LAST_RESORT_SCORE if column.distinct_count <= _MAX_LABEL_COUNT else _SHORT_TEXT_FACTOR
        elif may_hold_headlines(column):
            name_score *= _SHORT_TEXT_FACTOR
        return name_score + column.prose_score
    if get_name_score(column, "title") and column.mean_word_count < _MIN_TITLE_AS_TEXT_WORD_COUNT:
        is_headline = column.opinion_share >= 0.5 or ("review" in find_roles(column.name) and column.run_share <= 0.6)
        return _LAST_RESORT_SCORE * column.prose_score if is_headline and len(column.values) > 1 else 0
    if column.mean_word_count < _MIN_TEXT_WORD_COUNT or column.is_categorical or column.run_share > 0.6:
        return 0
    if get_name_score(column, "description"):
        return column.prose_score + VALUES_ONLY_SCORE
    if get_name_score(column, "title"):
        return column.prose_score if len(column.values) > 1 else 0
    if get_name_score(column, "reply"):  # the only text in a survey's table may be named `response`
        return _LAST_RESORT_SCORE
    if score_name(column.name).keys() - {"text", "text_part", "helpful_yes", "label", "rating", "categories"}:
        return 0
    if find_roles(column.name) & {"unrelated", "author", "item", "question"}:
        is_long_and_varied = column.mean_word_count >= 12 and column.distinct_share > 0.5
        return column.prose_score / 2 if is_long_and_varied and "question" not in find_roles(column.name) else 0
    return column.prose_score


def may_hold_headlines(column: ColumnProfile) -> bool:
    return column.mean_word_count <= _MAX_HEADLINE_WORD_COUNT and len(column.values) >= 10


def is_text_part(column: ColumnProfile) -> bool:
    """Whether the column holds pros or cons."""
    is_named = get_name_score(column, "text_part") > _MIN_TEXT_PART_SCORE
    return is_named and column.holds_words and not column.is_categorical


def is_binary_verdict(column: ColumnProfile) -> bool:
    """Whether the values are 0 and 1, or -1, 0 and 1, which are no stars."""
    return column.number_share > 0.9 and column.numbers <= {-1, 0, 1} and column.numbers != {1}


def _is_measurement(column: ColumnProfile) -> bool:
    """Whether the numbers are a model's polarity or confidence, a vote count, or an item's average on each review."""
    if not column.numbers:
        return False
    if max(column.numbers) <= 1:
        return min(column.numbers) < 0 < max(column.numbers) or any(
            round(number, 2) != number for number in column.numbers
        )
    if max(column.numbers) > 100:
        return normalize_name(column.name) == "score"
    return is_item_average(column)


def is_item_average(column: ColumnProfile) -> bool:
    return not _has_half_steps(column) and len(column.values) >= 10 and column.run_share >= 0.85 and column.is_grouped


def _has_half_steps(column: ColumnProfile) -> bool:
    return all((2 * number).is_integer() for number in column.numbers)


def score_rating(column: ColumnProfile) -> float:
    name_score = get_name_score(column, "rating")
    if name_score and not column.values:
        return name_score / 2
    if _is_measurement(column):
        return 0
    if name_score and column.rated_headline_share >= 0.5:
        return name_score
    if column.rating_share < 0.5 or is_binary_verdict(column):
        is_label = column.is_categorical or column.label_share > 0.5 or is_binary_verdict(column)
        return _LAST_RESORT_SCORE if has_standard_name(column, "rating") and not is_label else 0
    if has_standard_name(column, "rating"):
        return name_score
    if column.strings.count("0") > len(column.values) / 2:  # a count of votes
        return 0
    is_probability = max(column.numbers, default=2) <= 1 and column.numbers != {1}
    if is_probability or max(column.numbers, default=0) > 100 or (column.is_row_number and len(column.values) > 5):
        return 0
    if name_score:
        return name_score
    roles = find_roles(column.name)
    if column.number_share < 0.5:  # `4 stars` and `8/10` need no name
        return 0 if roles & {"unrelated", "count", "votes", "item", "title"} else VALUES_ONLY_SCORE + 0.02
    is_on_scale = max(column.numbers) in _RATING_SCALES and min(column.numbers) >= 0.5
    is_review_rating = roles >= {"review", "rating"} and "count" not in roles and not column.is_grouped
    may_be_rating = is_uninformative(column.name) or roles <= {"review", "neutral"} or is_review_rating
    return VALUES_ONLY_SCORE if may_be_rating and is_on_scale and _has_half_steps(column) else 0


def score_label(column: ColumnProfile) -> float:
    name_score = get_name_score(column, "label")
    if not column.is_scalar or not column.values:
        return name_score if has_standard_name(column, "label") else 0
    has_fractions = any(not number.is_integer() for number in column.numbers)
    if has_fractions or column.mean_word_count > 5:
        return 0
    if name_score:
        has_many_values = column.distinct_count > _MAX_LABEL_COUNT and column.distinct_share > 0.5
        return 0 if has_many_values else name_score + 0.04 * column.label_share
    if column.boolean_share == 1 and normalize_name(column.name) in load_vocabulary().values["labels"]:
        return _MIN_NAME_SCORE + 0.01  # `positive: true`
    if column.label_share >= 0.8:
        return _MIN_NAME_SCORE
    is_named_like_verdict = get_name_score(column, "rating") or get_name_score(column, "text")
    has_few_words = column.holds_words and has_few_values(column) and "unknown" not in find_roles(column.name)
    if is_named_like_verdict and (is_binary_verdict(column) or has_few_words):
        return _MIN_NAME_SCORE
    return 0


def has_few_values(column: ColumnProfile) -> bool:
    return column.distinct_count <= _MAX_LABEL_COUNT and column.distinct_share <= 0.7 and column.mean_word_count <= 3


def score_date(column: ColumnProfile) -> float:
    name_score = get_name_score(column, "date")
    if not name_score:
        may_be_date = is_uninformative(column.name) or find_roles(column.name) <= {"review", "secondary", "neutral"}
        return VALUES_ONLY_SCORE if may_be_date and column.date_share >= 0.7 and not column.number_share else 0
    if max(column.date_share, column.serial_date_share) >= 0.3:
        return name_score
    return _LAST_RESORT_SCORE * name_score if has_standard_name(column, "date") and column.time_share < 0.5 else 0


def score_time(column: ColumnProfile) -> float:
    name_score = get_name_score(column, "time") or get_name_score(column, "date")
    return name_score if name_score and column.time_share >= 0.5 else 0


def score_id(column: ColumnProfile) -> float:
    name_score = get_name_score(column, "id")
    repeats = name_score and len(column.values) >= 4 and column.distinct_share <= 0.5
    return 0 if not name_score or repeats or column.is_row_number or not column.is_scalar else name_score


def score_title(column: ColumnProfile) -> float:
    if name_score := get_name_score(column, "title"):
        return name_score if has_standard_name(column, "title") or column.holds_words else 0
    may_be_title = is_uninformative(column.name) or has_standard_name(column, "text")
    is_headline = may_be_title and column.holds_words and column.mean_word_count <= 10 and column.opinion_share >= 0.2
    return VALUES_ONLY_SCORE if is_headline and column.label_share < 0.5 and not has_few_values(column) else 0


def _build_scorer(field: str, fits: Callable[[ColumnProfile], bool]) -> Callable[[ColumnProfile], float]:
    """The scorer accepts a column that is named for `field`, if it is empty or its values fit."""

    def score_column(column: ColumnProfile) -> float:
        name_score = get_name_score(column, field)
        if name_score and not column.values:
            return name_score / 2
        return name_score if name_score and fits(column) else 0

    return score_column


def _may_identify(column: ColumnProfile) -> bool:
    if normalize_name(column.name) in load_vocabulary().values["ambiguous_item_names"] and not column.is_grouped:
        return False
    is_verdict = column.boolean_share == 1 or column.rating_share >= 0.5
    return column.is_scalar and not (is_verdict and column.number_share < 0.5)


SCORERS: dict[str, Callable[[ColumnProfile], float]] = {
    "rating": score_rating,
    "date": score_date,
    "time": score_time,
    "id": score_id,
    "title": score_title,
    "label": score_label,
    "reply": _build_scorer("reply", lambda column: column.holds_words or not column.is_scalar),
    "verified": _build_scorer("verified", lambda column: column.boolean_share >= 0.5),
    "rating_max": _build_scorer("rating_max", lambda column: column.number_share >= 0.5),
    "helpful_yes": _build_scorer("helpful_yes", lambda column: column.number_share >= 0.5),
    "helpful_all": _build_scorer("helpful_all", lambda column: column.number_share >= 0.5),
    "url": _build_scorer("url", lambda column: column.url_share >= 0.5 and column.distinct_share > 0.5),
    **{
        field: _build_scorer(field, _may_identify)
        for field in ("item", "item_title", "item_or_title", "author", "author_name", "author_or_name")
    },
    **{
        field: _build_scorer(field, lambda column: True)
        for field in ("helpful", "split", "categories", "description", "extra", "author_extra", "item_extra")
    },
}
