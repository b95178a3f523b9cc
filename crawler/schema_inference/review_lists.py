"""Finds the lists of reviews in a parsed JSON value, at any depth, and the item that encloses each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from crawler.schema_inference.flattening import flatten_record
from crawler.schema_inference.mapping import FieldMapping, infer_mapping
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.vocabulary import find_roles, load_vocabulary, normalize_name, split_words

type JsonPath = tuple[str | int, ...]

_MAX_DEPTH = 40
_SAMPLE_RECORDS = 200
_KEY_SAMPLE_RECORDS = 10
_MIN_TEXT_NAME_SCORE = 0.5
_SPLIT_KEYS = ("train", "validation", "dev", "test")


@dataclass
class ReviewRecord:
    fields: dict[str, Any]  # flat, and keyed by the mapping's columns
    path: JsonPath  # of the review in the JSON value
    item_id: str | None = None  # from the enclosing object or key; an item column in `fields` takes precedence
    item_title: str | None = None


@dataclass
class ReviewList:
    """The reviews of one shape. Lists of the same shape under different items form one `ReviewList`."""

    path: JsonPath  # of the first list
    records: list[ReviewRecord]
    mapping: FieldMapping


class _Collection(NamedTuple):
    """A list of objects, or the similar objects among an object's values."""

    path: JsonPath
    name: str  # its key, and its elements' `__typename`
    elements: list[tuple[str | int, Any]]
    containers: tuple[Any, ...]  # `containers[index][path[index]]` is the next container


@dataclass
class _Search:
    is_strict: bool
    entities: dict[str, Any] = field(default_factory=dict)
    groups: defaultdict[Any, list[_Collection]] = field(default_factory=lambda: defaultdict(list))


def find_review_lists(value: Any, *, is_strict: bool = True) -> list[ReviewList]:
    """Returns the lists of reviews in `value`, longest first. A review may be in two lists, such as featured and all.

    If `is_strict`, a list needs evidence that it holds reviews, and not questions, products or articles. Without it,
    for a file that the user says has reviews, any list of texts qualifies unless another has such evidence.
    """
    search = _Search(is_strict)
    _collect_candidates(value, (), (), search)
    evident_lists: list[ReviewList] = []
    other_lists: list[ReviewList] = []
    claimed_paths: set[JsonPath] = set()
    for collections in search.groups.values():  # an outer list precedes those inside it
        collections = [
            collection for collection in collections if claimed_paths.isdisjoint(_list_prefixes(collection.path))
        ]
        if not collections or not (review_list := _build_review_list(collections, search.entities)):
            continue
        if _has_review_evidence(review_list, collections[0].name):
            evident_lists.append(review_list)
            if score_name(review_list.mapping.columns["text"]).get("text"):  # so its `comments` are no reviews
                claimed_paths.update(record.path for record in review_list.records)
        elif not is_strict and not _is_other_list(collections[0].name, roles_only=True):
            other_lists.append(review_list)
    review_lists = _remove_enclosing_lists(evident_lists) or _remove_enclosing_lists(other_lists)
    return sorted(review_lists, key=lambda review_list: -len(review_list.records))


def _list_prefixes(path: JsonPath) -> Iterator[JsonPath]:
    return (path[:length] for length in range(len(path) + 1))


def _remove_enclosing_lists(review_lists: list[ReviewList]) -> list[ReviewList]:
    """A list whose elements hold lists of reviews is a list of items."""
    prefixes = {
        prefix
        for review_list in review_lists
        for record in review_list.records
        for prefix in _list_prefixes(record.path[:-1])
    }
    return [
        review_list
        for review_list in review_lists
        if not any(record.path in prefixes for record in review_list.records)
    ]


def _collect_candidates(value: Any, path: JsonPath, containers: tuple[Any, ...], search: _Search) -> None:
    if type(value) not in (dict, list) or len(path) > _MAX_DEPTH:
        return
    key = next((step for step in reversed(path) if type(step) is str), "")
    members = list(value.items() if type(value) is dict else enumerate(value))
    for type_name, elements in _group_elements(value, members, key, search).items():
        if signature := _compute_signature(elements, f"{key} {type_name}", search.is_strict):
            collection = _Collection(path, f"{key} {type_name}", elements, containers)
            search.groups[len(path), type_name, _is_other_list(key), signature].append(collection)
    for step, member in members:
        if type(member) in (dict, list) and member:
            _collect_candidates(member, (*path, step), (*containers, value), search)


def _group_elements(
    container: Any, members: list[tuple[Any, Any]], key: str, search: _Search
) -> dict[str, list[tuple[str | int, Any]]]:
    """Returns the members of `container` that may be records, by their `__typename`."""
    if type(container) is list and members and all(type(member) is str for _, member in members):
        is_review_key = find_roles(key) - {"neutral", "author", "item"} == {"review"}
        return (
            {"": [(index, {"text": text}) for index, text in members]} if is_review_key or not search.is_strict else {}
        )
    groups = defaultdict(list)
    for step, member in members:
        # An object's values are records if their keys are ids.
        if type(member) is dict and (type(step) is int or any(map(str.isdecimal, str(step)))):
            groups[str(member.get("__typename", ""))].append((step, member))
            if type(step) is str and "__typename" in member:
                search.entities[step] = member
    return groups


def _compute_signature(elements: list[tuple[str | int, Any]], name: str, is_strict: bool) -> Any:
    """Returns a value that is equal for lists of the same shape, or None if the elements can't be reviews."""
    records = [flatten_record(element) for _, element in islice(elements, _KEY_SAMPLE_RECORDS)]
    string_names = {key for record in records for key, value in record.items() if type(value) is str}
    fields = ("text", "text_part", "description") if "review" in find_roles(name) else ("text",)
    for field_name in fields:
        score, key = max(((score_name(key).get(field_name, 0), key) for key in string_names), default=(0, ""))
        if score >= _MIN_TEXT_NAME_SCORE:
            return key
    return frozenset(records[0]) if string_names and not is_strict else None


def _build_review_list(collections: list[_Collection], entities: Mapping[str, Any]) -> ReviewList | None:
    varying_indexes = {
        index
        for collection in collections
        for index, step in enumerate(collection.path)
        if type(step) is str and step != collections[0].path[index]
    }
    records = []
    for collection in collections:
        item_id, item_title, key_fields = _describe_container(collection, varying_indexes)
        records += [
            ReviewRecord(key_fields | flatten_record(element, entities), (*collection.path, step), item_id, item_title)
            for step, element in collection.elements
        ]
    mapping = infer_mapping([record.fields for record in records[:_SAMPLE_RECORDS]], has_item=True)
    return ReviewList(collections[0].path, records, mapping) if "text" in mapping.columns else None


def _describe_container(
    collection: _Collection, varying_indexes: set[int]
) -> tuple[str | None, str | None, dict[str, Any]]:
    """Returns the item's id and title, and the label or split that a key such as `positive` or `train` gives."""
    path = collection.path
    key_fields: dict[str, Any] = {}
    item_id = item_title = None
    for index in reversed(range(len(path))):
        key = path[index]
        if type(key) is not str:
            continue
        parent_roles = find_roles(str(path[index - 1])) if index else frozenset()
        is_data_key = index in varying_indexes or ("item" in parent_roles and find_roles(key) <= {"unknown"})
        if not is_data_key:
            if not (item_id or item_title) and "author" not in parent_roles:
                item_id, item_title = describe_item(collection.containers[index])
        elif normalize_name(key) in load_vocabulary().values["labels"]:
            key_fields["label"] = key
        elif key in _SPLIT_KEYS:
            key_fields["split"] = key
        elif not item_id and "author" not in parent_roles and not {"page", "sayfa", "review"} & set(split_words(key)):
            item_id = key
    return item_id, item_title, key_fields


def describe_item(container: dict[str, Any]) -> tuple[str | None, str | None]:
    """Returns the id and the title that `container`, or an object such as its `product`, has."""
    cells = {key: value for key, value in container.items() if type(key) is str}
    for key in list(cells):
        if type(cells[key]) is dict and find_roles(key) - {"neutral"} == {"item"}:
            cells |= {f"{key}.{inner_key}": value for inner_key, value in cells[key].items()}
    candidates: dict[str, list[tuple[float, str]]] = {"id": [], "title": []}
    for key, value in cells.items():
        if type(value) not in (str, int) or not (text := str(value).strip()):
            continue
        scores = score_name(key)
        name = normalize_name(key)
        id_score = scores.get("item") or (0.5 if name == "id" else 0.2 if "item_url" in scores else 0)
        title_score = (
            scores.get("item_title")
            or scores.get("item_or_title")
            or 0.5 * (name in ("title", "baslik", "name", "ad", "isim"))
        )
        candidates["id"] += [(id_score, text)] if id_score else []
        candidates["title"] += [(title_score, text)] if title_score else []
    item_id, item_title = (max(pairs, key=lambda pair: pair[0])[1] if pairs else None for pairs in candidates.values())
    return item_id, item_title


def _is_other_list(name: str, *, roles_only: bool = False) -> bool:
    """Whether the key or type `name` says that its list holds something other than reviews."""
    roles = find_roles(name)
    if roles & {"question", "reply"}:
        return True
    other_words = load_vocabulary().keys["other_lists"]
    words = {word.removesuffix("s") for word in split_words(name)} | set(split_words(name))
    return not roles_only and "review" not in roles and not other_words.isdisjoint(words)


def _has_review_evidence(review_list: ReviewList, name: str) -> bool:
    columns = review_list.mapping.columns
    records = review_list.records[:_SAMPLE_RECORDS]
    filled_fields = {
        field_name
        for field_name, column in columns.items()
        if review_list.mapping.confidence[field_name] >= _MIN_TEXT_NAME_SCORE
        if any(record.fields.get(column) not in (None, "") for record in records)
    }
    top_level_keys = {key for record in records[:_KEY_SAMPLE_RECORDS] for key in record.fields if "." not in key}
    has_rating = "rating" in filled_fields
    has_origin = not filled_fields.isdisjoint(("author", "author_name", "date"))
    if _is_other_list(name) or (not has_rating and any("question" in find_roles(key) for key in top_level_keys)):
        return False
    if not has_origin and any({"price", "fiyat"} & set(split_words(key)) for key in top_level_keys):
        return False
    path_names = [name, *(step for step in review_list.path[-3:] if type(step) is str)]
    if any("question" in find_roles(path_name) for path_name in path_names):
        return False
    is_named_review = any("review" in find_roles(element) for element in (*path_names, columns["text"]))
    if is_named_review and (has_rating or has_origin or "label" in filled_fields):
        return True
    is_text_list = top_level_keys == {"text"} and "review" in find_roles(name)
    return (has_rating and has_origin) or (is_text_list and all(" " in record.fields["text"] for record in records[:1]))
