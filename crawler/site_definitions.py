"""Site definitions: TOML files with the URLs and selectors of a site's reviews. docs/sites.md describes the keys."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from crawler.errors import CrawlerError
from crawler.urls import get_site_name, resolve_url
from derlem_core.toml_files import TomlError, read_toml_chain

PLACEHOLDER = re.compile(r"\{(\w+)\}")

_BUILT_IN_DIRECTORY = Path(__file__).parent / "sites"
type _JsonField = Literal[
    "id",
    "item",
    "item_title",
    "text",
    "title",
    "rating",
    "rating_max",
    "label",
    "date",
    "author",
    "author_name",
    "verified",
    "reply",
    "helpful_yes",
    "helpful_all",
]


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Selector(_StrictModel):
    """Written `css`, `css@attribute` or `@attribute`, or as a table that may add `json` or `pattern`."""

    css: str = ""
    attribute: str | None = None
    json_key: Annotated[str | None, Field(alias="json")] = None
    pattern: re.Pattern[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _parse_shorthand(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        match = re.fullmatch(r"(.*?)(?:@([\w:-]+))?", value.strip(), re.DOTALL)
        assert match
        return {"css": match[1].strip(), "attribute": match[2]}

    @field_validator("css")
    @classmethod
    def _validate_css(cls, css: str) -> str:
        try:
            if css:
                LexborHTMLParser("").css(css)
        except SelectolaxError:
            raise ValueError(f"{css!r} is not a CSS selector") from None
        return css


class Lists(_StrictModel):
    start: list[str]
    items: Selector
    next: Selector | None = None
    page_numbers: Selector | None = None


class Items(_StrictModel):
    id: re.Pattern[str] | None = None
    url: str | None = None
    title: Selector = Selector(css="h1")
    categories: Selector | None = None
    description: Selector | None = None
    total: Selector | None = None
    reviews_link: Selector | None = None


class Label(_StrictModel):
    text: str
    before: Selector


class Reviews(_StrictModel):
    url: str | None = None
    path: re.Pattern[str] | None = None
    one_per_item: bool = False
    newest_first: bool = False
    heuristic: bool = False
    card: Selector | None = None
    spans_siblings: bool = False
    text: Selector
    ignore: Selector | None = None
    label: Label | None = None
    preview: Selector | None = None
    id: Selector | None = None
    title: Selector | None = None
    rating: Selector | None = None
    date: Selector | None = None
    author: Selector | None = None
    author_name: Selector | None = None
    author_reviews: Selector | None = None
    helpful: Selector | None = None
    unhelpful: Selector | None = None
    total: Selector | None = None
    next: Selector | None = None
    more: Selector | None = None
    reply: Selector | None = None

    @model_validator(mode="after")
    def _validate_heuristic_keys(self) -> Self:
        if self.heuristic and (not (self.card and self.card.css) or self.label or self.one_per_item):
            raise ValueError("`heuristic` needs `card`, and excludes `label` and `one_per_item`")
        if not self.heuristic and (self.spans_siblings or self.ignore or self.reply):
            raise ValueError("`spans_siblings`, `ignore` and `reply` need `heuristic = true`")
        return self


class Paging(_StrictModel):
    by: Literal["link", "cursor", "page", "offset", "none"] | None = None
    parameter: str | None = None
    next: str | None = None

    @model_validator(mode="after")
    def _require_style(self) -> Self:
        if not self.by and (self.parameter or self.next):
            raise ValueError("`parameter` and `next` need `by`")
        return self


class JsonApi(_StrictModel):
    """A site's `[api]`, or a widget. Whatever is unset is inferred. docs/json.md describes the keys."""

    marker: str | None = None
    base_url: str | None = None
    url: str = ""
    query: dict[str, str] = {}
    parameters: dict[str, Annotated[list[Selector], BeforeValidator(_wrap_in_list)]] = {}
    defaults: dict[str, str] = {}
    script: Selector | None = None
    reviews: str | None = None
    total: str | None = None
    fields: dict[_JsonField, str] = {}
    html: Reviews | None = None
    paging: Paging = Paging()
    rating_max: Annotated[float, Field(gt=0)] | None = None
    max_reviews: Annotated[int, Field(gt=0)] | None = None

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(" ".join([self.url, *self.query.values()])))

    @model_validator(mode="after")
    def _validate_dependent_keys(self) -> Self:
        if unknown_names := self.placeholders - {"id", "host", *self.parameters, *self.defaults}:
            raise ValueError(f"`parameters` has no entry for the placeholder {{{min(unknown_names)}}}")
        if self.base_url and not resolve_url(self.base_url, ""):
            raise ValueError(f"base_url {self.base_url!r} is not an http or https URL")
        if self.html and not self.html.heuristic:
            raise ValueError("[html] needs `heuristic = true`")
        return self


class Site(_StrictModel):
    name: str
    about: str = ""
    base_url: str
    language: str
    rating_max: Annotated[float, Field(gt=0)] | None = None
    editorial: bool = False
    blog: str | None = None
    hidden_links: Literal["acr"] | None = None
    layout: Selector | None = None
    old_layout: Selector | None = None
    lists: Lists | None = None
    items: Items = Items()
    reviews: Reviews | None = None
    api: JsonApi | None = None

    @property
    def scaled_api(self) -> JsonApi | None:
        """`api`, with the site's `rating_max` unless it has its own."""
        return self.api and self.api.model_copy(update={"rating_max": self.api.rating_max or self.rating_max})

    @model_validator(mode="after")
    def _validate_dependent_keys(self) -> Self:
        if sum(part is not None for part in (self.blog, self.reviews, self.api)) != 1:
            raise ValueError("give either a [reviews] table, an [api] table or `blog`")
        if self.api and "id" in self.api.placeholders - self.api.parameters.keys() and not self.items.id:
            raise ValueError("a URL with {id} needs items.id")
        if self.reviews and self.reviews.rating and not self.rating_max:
            raise ValueError("reviews.rating needs `rating_max`")
        if (self.items.url or (self.reviews and self.reviews.url)) and not self.items.id:
            raise ValueError("a URL with {id} needs items.id")
        return self


def list_sites(directory: Path | None) -> dict[str, Path]:
    """Returns each definition's path by name. One in `directory` overrides a built-in one of the same name."""
    paths = sorted(_BUILT_IN_DIRECTORY.glob("*.toml"))
    if directory:
        paths += sorted(directory.glob("*.toml"))
    return {path.stem: path for path in paths}


def load_site(name: str, directory: Path | None = None) -> Site:
    """`name` is a definition's name, or the path of a .toml file."""
    path = _resolve_path(name, directory)
    try:
        return Site.model_validate(_read_merged_table(path, directory) | {"name": path.stem})
    except TomlError as error:
        raise CrawlerError(str(error)) from None
    except ValidationError as error:
        raise CrawlerError(f"{path}: {describe_validation_error(error)}") from None


def describe_validation_error(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, detail['loc'])) or 'site'}: {detail['msg']}" for detail in error.errors())


def load_sites(directory: Path | None) -> list[Site]:
    has_user_sites = directory is not None and any(directory.glob("*.toml"))
    return _load_all_sites(directory) if has_user_sites else list(_load_built_in_sites())


def _load_all_sites(directory: Path | None) -> list[Site]:
    return [load_site(name, directory) for name in sorted(list_sites(directory), key=len)]


@cache
def _load_built_in_sites() -> tuple[Site, ...]:
    return tuple(_load_all_sites(None))


def find_site_for_url(url: str, directory: Path | None = None, sites: list[Site] | None = None) -> Site | None:
    """Among the definitions of the URL's host, prefers one whose paths match `url`, then the shortest name.

    `sites` is the result of `load_sites(directory)`, for a caller with many URLs.
    """
    sites = load_sites(directory) if sites is None else sites
    host_sites = [site for site in sites if get_site_name(site.base_url) == get_site_name(url)]
    matching_sites = [site for site in host_sites if _has_matching_path(site, url)]
    return next(iter(matching_sites or host_sites), None)


def _has_matching_path(site: Site, url: str) -> bool:
    paths = list(site.lists.start) if site.lists else []
    if site.reviews and site.reviews.url:
        paths.append(site.reviews.url)
    suffixes = [path.rpartition("{id}")[2] for path in paths]
    return any(len(suffix) > 1 and suffix in url for suffix in suffixes)


def _resolve_path(name: str, directory: Path | None) -> Path:
    if name.endswith(".toml"):
        return Path(name)
    paths = list_sites(directory)
    if name not in paths:
        raise CrawlerError(f"there is no site {name!r}: give a URL, a .toml file, or one of {', '.join(sorted(paths))}")
    return paths[name]


def _read_merged_table(path: Path, directory: Path | None) -> dict[str, Any]:
    """A file's tables are merged into those of the file that it extends, one level deep."""

    def resolve_parent(parent_name: str, child_path: Path) -> Path:
        if parent_name.endswith(".toml"):
            return child_path.parent / parent_name
        # A user's beyazperde.toml may extend the built-in one.
        return _resolve_path(parent_name, None if parent_name == child_path.stem else directory)

    merged: dict[str, Any] = {}
    for _, table in read_toml_chain(path, resolve_parent):
        for key, value in table.items():
            are_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if are_tables else value
    return merged
