"""Scores how strongly a column's name suggests each field, from 0 to 1.

Besides the fields of a review, a name may suggest `text_part` (pros or cons), `item_or_title`, `author_or_name`,
or `item_url` and `item_group` (a brand), which stand in for the item if nothing else does.
"""

from collections.abc import Mapping
from functools import lru_cache

from crawler.schema_inference.standard_names import GENERIC_NAMES
from crawler.schema_inference.vocabulary import find_roles, load_vocabulary, normalize_name, split_words

STANDARD_SCORE = 0.95  # the lowest score of a standard name

_ALIAS_SCORE = 0.85
_WORDS_SCORE = 0.9
_RANK_STEP = 0.002
_FACTOR_BY_ROLE = {"unknown": 0.7, "neutral": 0.99}
_SECONDARY_FACTOR = 0.6
# Values can't confirm these fields, so every word of the name must be known.
_STRICT_FIELDS = ("id", "url", "author", "author_name", "author_or_name", "item", "item_title", "item_or_title")


@lru_cache(10_000)
def score_name(name: str) -> Mapping[str, float]:
    vocabulary = load_vocabulary()
    normalized_name = normalize_name(name)
    id_or_name = {"item_or_title": vocabulary.id_or_name["item"], "author_or_name": vocabulary.id_or_name["author"]}
    for field, names in (vocabulary.standard_names | id_or_name).items():
        if normalized_name in names:
            return {field: 1 - _RANK_STEP * names.index(normalized_name)}
    if normalized_name in GENERIC_NAMES:
        return {"author_name": _ALIAS_SCORE / 2}
    if normalized_name in vocabulary.field_by_alias:
        return {vocabulary.field_by_alias[normalized_name]: _ALIAS_SCORE}
    roles = find_roles(name)
    if roles == {"review", "author"} and vocabulary.role_by_word[split_words(name)[-1]] == "author":
        return {"author_or_name": _WORDS_SCORE}  # `review_author`, as opposed to `customer_review`
    score = _WORDS_SCORE
    for word in split_words(name):
        score *= _FACTOR_BY_ROLE.get(vocabulary.role_by_word.get(word, "unknown"), 1)
    if "secondary" in roles:
        score *= _SECONDARY_FACTOR
    return {
        field: score * factor
        for field, factor in _interpret_roles(roles, find_roles(name.rpartition(".")[0])).items()
        if not ("unknown" in roles and field in _STRICT_FIELDS)
    }


def is_uninformative(name: str) -> bool:
    """Whether `name` says nothing about its column, so that the values alone must decide."""
    return not score_name(name) and find_roles(name) <= {"unknown", "neutral"} and "." not in name


def _interpret_roles(roles: frozenset[str], parent_roles: frozenset[str]) -> dict[str, float]:
    """`parent_roles` are those of the enclosing objects' keys: `product` in `product.rating`."""
    if roles & {"unrelated", "question"}:
        return {}
    if "votes" in roles and not roles & {"author", "reply", "rating", "text"}:
        return {"helpful_yes": 1, "text_part": 1}  # `likes` is either, as its values show
    if "count" in roles:
        return {}
    if roles & {"reply", "owner"}:
        is_text = "reply" in roles or roles & {"text", "review"}
        return {"reply": 1} if is_text and not roles & {"date", "creation", "id", "name", "url", "author"} else {}
    if "verified" in roles:
        text_scores = {"text": 1.0} if "review" in roles else {}  # `verified_reviews` is either, as its values show
        return {"verified": 0.6 if "author" in parent_roles else 1} | text_scores
    if "item" in roles and ("item" in parent_roles or "review" not in roles):
        return _interpret_item_roles(roles, is_nested="item" in parent_roles)
    if "author" in roles and (fields := _interpret_author_roles(roles)) is not None:
        return fields
    factor = 0.7 if "author" in parent_roles else 1
    return {field: score * factor for field, score in _interpret_review_roles(roles).items()}


def _interpret_item_roles(roles: frozenset[str], *, is_nested: bool) -> dict[str, float]:
    if roles & {"author", "date", "creation"}:
        return {}
    if "id" in roles:
        return {"item": 1}
    if "url" in roles:
        return {"item_url": 1}
    if roles & {"name", "title"}:
        return {"item_title": 1}
    if "description" in roles:
        return {"description": 1}
    if roles & {"rating", "overall"}:
        return {} if is_nested else {"rating": 0.6}
    return {"item_or_title": 1} if roles <= {"item", "neutral"} else {}


def _interpret_author_roles(roles: frozenset[str]) -> dict[str, float] | None:
    """Returns None for a name such as `user_rating`, which is about the review and not about its author."""
    if "id" in roles:
        return {"author": 1}
    if "url" in roles:
        return {}
    if "name" in roles:
        return {"author_name": 1}
    return {"author_or_name": 1} if roles <= {"author", "neutral", "creation"} else None


def _interpret_review_roles(roles: frozenset[str]) -> dict[str, float]:
    if "id" in roles:
        return {"id": 1} if roles <= {"id", "review", "neutral"} else {}
    if "url" in roles:
        return {"url": 1}
    if roles & {"date", "creation"} and not roles & {"text", "rating"}:
        return {"date": 1 if "review" in roles else 0.98 if "creation" in roles else 0.95}
    if "label" in roles and "rating" in roles:
        return {"label": 0.8}  # `sentiment_score` is no rating
    if "rating" in roles:
        return {"rating_max": 1} if "maximum" in roles else {"rating": 1}
    if "label" in roles:
        return {"label": 1}
    if "title" in roles:
        return {"title": 1}
    if "name" in roles:
        return {"author_name": 0.7}
    if "text_part" in roles:
        return {"text_part": 1}
    if roles & {"text", "review"}:
        return {"text": 1}
    if "overall" in roles:
        return {"rating": 0.9}
    return {"description": 1} if "description" in roles else {}
