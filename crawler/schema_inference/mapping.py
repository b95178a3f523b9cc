"""Infers which column of sample records holds each field of a review."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.schema_inference import field_scores
from crawler.schema_inference.column_profile import ColumnProfile
from crawler.schema_inference.field_scores import VALUES_ONLY_SCORE, get_name_score, has_standard_name
from crawler.schema_inference.item_authors import AuthorRole, find_author_column, infer_author_role
from crawler.schema_inference.name_evidence import is_uninformative
from crawler.schema_inference.standard_names import (
    GENERIC_NAMES,
    GENERIC_TITLE_NAMES,
    find_layout,
    has_review_fields,
    map_standard_names,
)
from crawler.schema_inference.vocabulary import find_roles, load_vocabulary, normalize_name, split_words

_MAX_COLUMNS = 500  # further columns are mapped only by standard names
_TEXT_TIE_MARGIN = 0.1  # texts with equal names tie unless one is 1.5 times as long as the other
_MIN_RIVAL_WORD_COUNT = 8
_MIN_FIRST_PERSON_SHARE = 0.3  # of the values of a column that is taken for reviews
_RATING_TIE_MARGIN = 0.005
_INDEX_NAME = re.compile(r"(?:column ?|unnamed: )?\d+|index|__index_level_0__", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"(?:page|sayfa|-or|paging_btm_next)[-_/=]?\d+|/\d{1,3}/?$", re.IGNORECASE)
_ITEM_FIELDS = frozenset({"item", "item_title"})


@dataclass
class FieldMapping:
    """`columns` maps fields to columns. The fields are the keys of `[fields]` in `names.toml`."""

    columns: dict[str, str] = field(default_factory=dict)
    text_columns: list[str] = field(default_factory=list)  # `columns["text"]`, then any pros and cons to append
    # By field: 1 if given, above 0.9 for a standard name, and about 0.3 if only the values suggest the field.
    confidence: dict[str, float] = field(default_factory=dict)
    # The equally likely columns of `text` or `rating`. `columns` has the first of them.
    ties: dict[str, list[str]] = field(default_factory=dict)
    index_columns: list[str] = field(default_factory=list)  # unnamed row numbers, which are not worth storing
    has_standard_header: bool = False  # standard names identify both the item and the text
    has_item_averages: bool = False  # the rating is the same for all reviews of an item, such as 4.3
    describes_items: bool = False  # the records are items' details, not reviews
    item_author_column: str | None = None  # named `Author`, but it holds the items' authors, so it has no field
    ambiguous_author_column: str | None = None  # `columns` takes it for the reviewers, but it may hold books' authors


def infer_mapping(
    records: Sequence[Mapping[str, Any]], overrides: Mapping[str, str] | None = None, *, has_item: bool = False
) -> FieldMapping:
    """Infers the mapping of flat `records`, of which a few hundred are enough.

    Args:
        records: the sample. Records may have different keys.
        overrides: fixes the column of a field, or disables the field with an empty string.
        has_item: the caller knows the item, so a column named `title` or `name` does not have to identify it.
    """
    cells_by_name: defaultdict[str, list[Any]] = defaultdict(list)
    for record in records:
        for name, cell in record.items():
            cells_by_name[name].append(cell)
    profiles = {name: ColumnProfile(name, cells, len(records)) for name, cells in cells_by_name.items()}
    # `"reply": null` in one record and `"reply": {"text": ...}` in another are one column.
    for parent_name in {name.rpartition(".")[0] for name in profiles} & profiles.keys():
        if not profiles[parent_name].values:
            del profiles[parent_name]
    overrides = overrides or {}
    mapping = _Inference(profiles, overrides, has_item).infer_mapping()
    if not has_item and (author_name := find_author_column(mapping.columns, overrides)):
        role = infer_author_role(author_name, records, mapping.columns, overrides)
        if role is AuthorRole.AMBIGUOUS:
            mapping.ambiguous_author_column = author_name
        elif role is AuthorRole.ITEM_AUTHOR:
            del profiles[author_name]
            mapping = _Inference(profiles, overrides, has_item).infer_mapping()
            mapping.item_author_column = author_name
    return mapping


class _Inference:
    def __init__(self, profiles: dict[str, ColumnProfile], overrides: Mapping[str, str], has_item: bool) -> None:
        self._profiles = profiles
        self._overrides = overrides
        self._has_item = has_item
        self._standard_columns = map_standard_names(list(profiles), overrides)
        self._mapping = FieldMapping()
        self._unassigned = dict(list(profiles.items())[:_MAX_COLUMNS])

    def infer_mapping(self) -> FieldMapping:
        if self._describes_items():
            confidence = dict.fromkeys(self._standard_columns, 1.0)
            return FieldMapping(self._standard_columns, confidence=confidence, describes_items=True)
        for field_name, name in self._overrides.items():
            if name:
                self._assign(field_name, name, 1)
        for field_name, name in find_layout(list(self._profiles), has_text=True).aliases.items():
            if self._is_open(field_name) and name in self._unassigned:
                self._assign(field_name, name, 1)
        self._mapping.has_standard_header = self._has_standard_header()
        if self._mapping.has_standard_header:
            self._assign_standard_names()
        self._assign_text()
        self._assign_generic_item()
        self._assign_by_score()
        self._assign_by_elimination()
        if rating_column := self._profiles.get(self._mapping.columns.get("rating", "")):
            self._mapping.has_item_averages = field_scores.is_item_average(rating_column)
        self._mapping.index_columns = [name for name, column in self._unassigned.items() if _is_index(column)]
        return self._mapping

    def _is_open(self, field_name: str) -> bool:
        if field_name == "item_or_title":
            return self._overrides.get("item") != "" and (self._is_open("item") or self._is_open("item_title"))
        if field_name == "author_or_name":
            return self._is_open("author") or ("author" in self._mapping.columns and self._is_open("author_name"))
        return field_name not in self._mapping.columns and field_name not in self._overrides

    def _assign(self, field_name: str, name: str, confidence: float) -> None:
        self._mapping.columns[field_name] = name
        self._mapping.confidence[field_name] = round(min(1, confidence), 2)
        self._unassigned.pop(name, None)
        if field_name == "text":
            self._mapping.text_columns.append(name)

    def _describes_items(self) -> bool:
        columns = self._standard_columns
        if has_review_fields(columns, self._overrides) or _ITEM_FIELDS.isdisjoint(columns):
            return False
        if find_layout(list(self._profiles), has_text=False).columns:
            return True
        profiles = self._unassigned.values()
        if any(get_name_score(column, "text") and column.holds_words for column in profiles):
            return False
        text_column = max(profiles, key=field_scores.score_text)
        if not field_scores.score_text(text_column):
            return True
        if text_column.first_person_share >= _MIN_FIRST_PERSON_SHARE:
            return False
        has_verdict = any(field_scores.score_label(column) or field_scores.score_rating(column) for column in profiles)
        # A table of items has one row for each, and more columns than an item and a text.
        item_column = self._profiles[columns.get("item") or columns["item_title"]]
        has_item_details = len(columns) > 1 or has_standard_name(item_column, "item")
        has_text_parts = any(map(field_scores.is_text_part, profiles))
        return has_item_details and item_column.distinct_share > 0.9 and not has_verdict and not has_text_parts

    def _has_standard_header(self) -> bool:
        """Whether standard names identify both the item and the text. Their author then chose the names with care."""
        columns = self._standard_columns
        item_name = columns.get("item") or columns.get("item_title")
        has_text = "text" in columns or "text" in self._overrides
        if not item_name or not has_text:
            return False
        is_generic = normalize_name(item_name) in GENERIC_TITLE_NAMES and "item" not in self._overrides
        return not is_generic or self._is_item(self._profiles[item_name])

    def _assign_standard_names(self) -> None:
        """Takes each standard name at its word, unless the values contradict it."""
        for field_name, name in self._standard_columns.items():
            if self._is_open(field_name) and name in self._unassigned and not self._contradicts(field_name, name):
                self._assign(field_name, name, 0.99)

    def _contradicts(self, field_name: str, name: str) -> bool:
        column = self._profiles[name]
        if not column.values:
            return False
        match field_name:
            case "text":
                is_doubtful = column.is_categorical or not column.holds_words
                ranking = _rank_texts(list(self._profiles.values())) if is_doubtful else []
                return (bool(ranking) and ranking[0][0] is not column) or self._has_longer_text(column)
            case "title" | "description":  # it may be the text, if the column that is named so is not
                return "text" in self._standard_columns and self._contradicts("text", self._standard_columns["text"])
            case "rating" if field_scores.is_item_average(column):  # stored reviews' identities depend on it
                return False
            case "rating" | "date" | "time" | "label" | "reply" | "verified":
                return field_scores.SCORERS[field_name](column) < VALUES_ONLY_SCORE
            case "id":
                return len(column.values) >= 20 and column.distinct_share < 0.2
            case "author_name":
                is_generic = normalize_name(name) in GENERIC_NAMES
                return is_generic and (field_scores.is_resource_name(column) or self._is_item_name(column))
        return False

    def _has_longer_text(self, column: ColumnProfile) -> bool:
        """Whether `column` holds headlines, and a column such as `Description` holds the reviews below them."""
        if not field_scores.may_hold_headlines(column) or not (ranking := _rank_texts(list(self._profiles.values()))):
            return False
        rival = ranking[0][0]
        is_named = any(get_name_score(rival, field_name) for field_name in ("text", "description", "title"))
        return is_named and rival.mean_word_count >= _MIN_RIVAL_WORD_COUNT and rival.first_person_share >= 0.2

    def _is_item_name(self, column: ColumnProfile) -> bool:
        """Whether a column named `name` repeats as an item's title does, or has a price for each value."""
        has_other_title = self._standard_columns.get("item_title", column.name) != column.name
        repeats = len(column.values) >= 4 and column.run_share >= 0.6
        has_own_price = _ITEM_FIELDS.isdisjoint(self._standard_columns) and any(
            normalize_name(name) in ("price", "fiyat") and other.distinct_count > max(2, column.distinct_count / 2)
            for name, other in self._profiles.items()
        )
        return not has_other_title and (repeats or has_own_price) and column.anonymous_share < 0.3

    def _assign_text(self) -> None:
        if "text" in self._overrides:
            return
        parts = [column for column in self._unassigned.values() if field_scores.is_text_part(column)]
        text_column = self._profiles.get(self._mapping.columns.get("text", ""))
        if text_column and text_column.values:  # a standard header's text is whole
            return
        if self._is_open("text"):
            columns = [column for column in self._unassigned.values() if column not in parts]
            if parts:  # beside pros and cons, only a column that is named so is the main text
                columns = [column for column in columns if get_name_score(column, "text")]
            if ranking := _rank_texts(columns):
                best_column = ranking[0][0]
                name_score = get_name_score(best_column, "text")
                self._assign("text", best_column.name, name_score or VALUES_ONLY_SCORE + best_column.prose_score / 2)
                if not has_standard_name(best_column, "text"):
                    self._record_tie("text", {column.name: score for column, score in ranking}, _TEXT_TIE_MARGIN)
                if named_column := _find_outranked_text(ranking):
                    self._mapping.ties.setdefault("text", [best_column.name, named_column.name])
        for column in parts:
            if self._is_open("text"):
                self._assign("text", column.name, get_name_score(column, "text_part") or VALUES_ONLY_SCORE)
            else:
                self._mapping.text_columns.append(self._unassigned.pop(column.name).name)

    def _record_tie(self, field_name: str, scores: Mapping[str, float], margin: float) -> None:
        best_column = self._profiles[self._mapping.columns[field_name]]
        rival_names = [
            name
            for name, score in scores.items()
            if score and score >= scores[best_column.name] - margin
            if self._profiles[name].strings != best_column.strings
        ]
        if rival_names:
            self._mapping.ties[field_name] = [best_column.name, *rival_names]

    def _is_item(self, column: ColumnProfile) -> bool:
        """Whether a column named `title` holds the titles of items, and not headlines."""
        if self._has_item or column.fill_share < 0.9 or column.distinct_count > 0.7 * self._count_distinct_texts() > 2:
            return False
        if column.run_share >= 0.6 and len(column.values) >= 4:
            return True
        repeats = column.distinct_share <= 0.7 or len(column.values) == 1
        return repeats and column.opinion_share < 0.15

    def _count_distinct_texts(self) -> int:
        """Scrapers often store a page many times, so a column's repeats mean little unless the texts differ.

        Returns 0 if the texts are so short that different reviews share them.
        """
        name = self._mapping.columns.get("text") or self._standard_columns.get("text", "")
        column = self._profiles.get(name)
        return column.distinct_count if column and column.mean_word_count >= _MIN_RIVAL_WORD_COUNT else 0

    def _assign_generic_item(self) -> None:
        """If no other column identifies the item, `title` or `name` may."""
        columns = list(self._unassigned.values())
        if not self._is_open("item_title") or self._overrides.get("item") == "" or self._has_item:
            return
        if any(
            field_scores.SCORERS[name](column)
            for column in columns
            for name in ("item_title", "item_or_title")
            if column.values
        ):
            return
        for column in columns:
            name = normalize_name(column.name)
            is_title = name in GENERIC_TITLE_NAMES and self._is_open("item") and self._is_item(column)
            has_item_id = any(get_name_score(other, "item") and other.values for other in columns)
            if (is_title and not has_item_id) or (name in GENERIC_NAMES and self._is_item_name(column)):
                self._assign("item" if is_title else "item_title", column.name, 0.6)
                return

    def _assign_by_score(self) -> None:
        scores = {
            field_name: {name: score_column(column) for name, column in self._unassigned.items()}
            for field_name, score_column in field_scores.SCORERS.items()
            if self._is_open(field_name)
        }
        if self._is_open("rating") and _are_aspect_ratings(scores["rating"]):
            del scores["rating"]
        candidates = [
            (score, field_name, name) for field_name in scores for name, score in scores[field_name].items() if score
        ]
        # An ambiguous name such as `user` comes last, since it is an id only if no other column is.
        candidates.sort(key=lambda candidate: ("_or_" in candidate[1], -candidate[0]))
        for score, field_name, name in candidates:
            if name in self._unassigned and self._is_open(field_name) and not self._is_detail(field_name, name):
                self._assign(self._resolve_field(field_name, self._profiles[name]), name, score)
                if field_name == "rating" and not has_standard_name(self._profiles[name], "rating"):
                    self._record_tie("rating", scores["rating"], _RATING_TIE_MARGIN)

    def _is_detail(self, field_name: str, name: str) -> bool:
        """Whether other columns rule the field out. Beside a rating, `isRecommended` or `Class Name` is no label."""
        column = self._profiles[name]
        if field_name == "id":  # different reviews with one id would replace each other
            return column.fill_share == 1 and column.distinct_count < self._count_distinct_texts()
        is_weak_label = field_name == "label" and column.label_share < 0.5 and not has_standard_name(column, "label")
        return is_weak_label and "rating" in self._mapping.columns

    def _resolve_field(self, field_name: str, column: ColumnProfile) -> str:
        if field_name == "item_or_title":
            return "item" if self._is_open("item") else "item_title"
        if field_name == "author_or_name":
            is_name = column.person_name_share >= 0.2 and self._is_open("author_name")
            return "author" if self._is_open("author") and not is_name else "author_name"
        return field_name

    def _assign_by_elimination(self) -> None:
        """Uses weak evidence for the rating, the label and the item, if no column has better."""
        columns = self._mapping.columns
        has_item_column = not _ITEM_FIELDS.isdisjoint(columns)
        if not has_item_column:  # an item's details can't vary from row to row
            for field_name in {"categories", "description"} & columns.keys() - self._overrides.keys():
                name = columns.pop(field_name)
                del self._mapping.confidence[field_name]
                self._unassigned[name] = self._profiles[name]
        title_column = None if "title" in self._overrides else self._profiles.get(columns.get("title", ""))
        may_add_rating = self._is_open("rating") and not self._mapping.has_standard_header
        if may_add_rating and title_column and title_column.rated_headline_share >= 0.5:  # as a rating, it gives both
            self._assign("rating", columns.pop("title"), self._mapping.confidence.pop("title"))
        if self._is_open("label") and "rating" not in columns:
            others = [column for column in self._unassigned.values() if not column.is_row_number]
            labels = [column for column in others if _may_be_label(column, is_only_column=len(others) == 1)]
            if len(labels) == 1:
                self._assign("label", labels[0].name, VALUES_ONLY_SCORE)
        if not has_item_column and self._is_open("item") and not self._has_item:
            items = [column for column in self._unassigned.values() if _may_be_item(column)]
            if len(items) == 1 or (items and all(get_name_score(column, "item_group") for column in items)):
                self._assign("item", max(items, key=lambda column: column.distinct_count).name, VALUES_ONLY_SCORE)
            elif self._is_open("item_title") and (pair := _find_id_and_name(list(self._unassigned.values()))):
                self._assign("item", pair[0], VALUES_ONLY_SCORE)
                self._assign("item_title", pair[1], VALUES_ONLY_SCORE)


def _rank_texts(columns: list[ColumnProfile]) -> list[tuple[ColumnProfile, float]]:
    """Returns the columns that may be the text with their scores, best first."""
    for named_column in [column for column in columns if has_standard_name(column, "text") and column.holds_words]:
        # Such a column yields only to clearly longer texts or, if it holds labels, to any that are not headlines.
        columns = [
            column
            for column in columns
            if get_name_score(column, "text")
            or column.mean_word_count >= _MIN_RIVAL_WORD_COUNT
            or (named_column.label_share >= 0.8 and not get_name_score(column, "title"))
        ]
    scores = [(column, field_scores.score_text(column)) for column in columns]
    return sorted((pair for pair in scores if pair[1]), key=lambda pair: -pair[1])


def _find_outranked_text(ranking: list[tuple[ColumnProfile, float]]) -> ColumnProfile | None:
    """Finds a column such as `comment` that lost only by its length, to one that nothing else shows to hold reviews."""
    best_column = ranking[0][0]
    is_named = any(get_name_score(best_column, field_name) for field_name in ("text", "description", "title"))
    if is_named or best_column.first_person_share >= _MIN_FIRST_PERSON_SHARE:
        return None
    for column, _ in ranking:
        if has_standard_name(column, "text") and column.holds_words and column.label_share < 0.8:
            return column
    return None


def _are_aspect_ratings(scores: Mapping[str, float]) -> bool:
    """Three equally likely ratings, such as food, service and speed, are not rivals for the overall rating."""
    best_score = max(scores.values(), default=0)
    return best_score > 0 and sum(score >= best_score - _RATING_TIE_MARGIN for score in scores.values()) >= 3


def _is_index(column: ColumnProfile) -> bool:
    return bool(_INDEX_NAME.fullmatch(column.name)) and column.is_row_number


def _may_be_label(column: ColumnProfile, *, is_only_column: bool) -> bool:
    """`is_only_column` says that no other column lacks a field, so that 0 and 1 under `status` are the label."""
    is_verdict = is_only_column and column.numbers == {0, 1} and not find_roles(column.name) & {"votes", "count"}
    may_be_named_so = is_uninformative(column.name) or get_name_score(column, "categories") or is_verdict
    if not may_be_named_so or column.fill_share < 0.9:
        return False
    is_class_number = column.number_share == 1 and column.numbers <= {-1, 0, 1, 2, 3, 4} and not column.is_row_number
    if column.name.isdecimal() and is_class_number:  # a sorted file has a single class in its first rows
        return True
    return (column.holds_words or is_class_number) and column.distinct_count > 1 and field_scores.has_few_values(column)


def _find_id_and_name(columns: list[ColumnProfile]) -> tuple[str, str] | None:
    """Finds a pair such as `Lecturer_ID` and `Lecturer_Name`, whose rows are adjacent as an item's reviews are."""
    id_columns = {
        split_words(column.name)[:-1]: column for column in columns if find_roles(column.name) == {"unknown", "id"}
    }
    for column in columns:
        id_column = id_columns.get(split_words(column.name)[:-1])
        if id_column and find_roles(column.name) == {"unknown", "name"} and id_column.run_share >= 0.4:
            return id_column.name, column.name
    return None


def _may_be_item(column: ColumnProfile) -> bool:
    if get_name_score(column, "item_group"):
        return column.distinct_count > 1 and column.holds_words
    if normalize_name(column.name) in load_vocabulary().values["place_names"]:  # or else the reviewers' towns
        is_identifier = column.holds_words or "id" in find_roles(column.name)
        return is_identifier and column.is_grouped and column.distinct_count > 1 and column.fill_share >= 0.9
    if column.fill_share < 1 or column.run_share < 0.4 or column.distinct_count < 2:
        return False
    if get_name_score(column, "url"):  # one product's pages of reviews differ only in a number or in the query
        pages = {_PAGE_NUMBER.sub("", url.partition("?")[0]) for url in column.strings}
        return column.url_share == 1 and column.is_grouped and len(pages) == column.distinct_count
    return bool(get_name_score(column, "item_url")) or (column.name.isdecimal() and column.holds_words)
