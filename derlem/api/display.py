"""How results display in a notebook. Every value is escaped, since it may be scraped text."""

from __future__ import annotations

import dataclasses
import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

_MAX_DISPLAYED_ROWS = 50
_MAX_CELL_LENGTH = 1000


class Result:
    """The base of dataclasses that display as a table of their fields."""

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)  # type: ignore[call-overload, no-any-return]

    def _repr_html_(self) -> str:
        return render_fields(type(self).__name__, self.to_dict())


class Table[Row](list[Row]):
    """A list of results, dataclasses, named tuples or mappings that displays as a table."""

    def to_dicts(self) -> list[dict[str, Any]]:
        return list(map(_convert_to_dict, self))

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.to_dicts(), infer_schema_length=None)

    def _repr_html_(self) -> str:
        rows = list(map(_convert_to_dict, self[:_MAX_DISPLAYED_ROWS]))
        return render_rows(f"{len(rows):,} of {len(self):,} rows" if len(rows) < len(self) else "", rows)


def _convert_to_dict(row: Any) -> dict[str, Any]:
    if isinstance(row, Result):
        return row.to_dict()
    if isinstance(row, Mapping):
        return dict(row)
    return dict(row._asdict()) if isinstance(row, tuple) else dataclasses.asdict(row)  # type: ignore[attr-defined]


def render_fields(caption: str, fields: Mapping[str, Any]) -> str:
    rows = [f"<tr>{_render_cell('th', name)}{_render_cell('td', value)}</tr>" for name, value in fields.items()]
    return _render_table(caption, rows)


def render_rows(caption: str, rows: Sequence[Mapping[str, Any]]) -> str:
    if not rows:
        return "<p>No rows</p>"
    column_names = list(dict.fromkeys(name for row in rows for name in row))
    lines = ["".join(_render_cell("th", name) for name in column_names)]
    lines += ["".join(_render_cell("td", row.get(name)) for name in column_names) for row in rows]
    return _render_table(caption, [f"<tr>{line}</tr>" for line in lines])


def _render_table(caption: str, rows: Sequence[str]) -> str:
    # The classes stop MathJax from typesetting the text between two dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{_render_cell("caption", caption)}{"".join(rows)}</table>'


def _render_cell(tag: str, value: Any) -> str:
    text = _format_value(value)
    if len(text) > _MAX_CELL_LENGTH:
        text = text[:_MAX_CELL_LENGTH] + "…"
    return f'<{tag} style="text-align: left">{html.escape(text)}</{tag}>'


def _format_value(value: Any) -> str:
    match value:
        case None:
            return ""
        case float():
            return f"{value:g}"
        case Mapping():
            return ", ".join(f"{key}: {_format_value(element)}" for key, element in value.items())
        case list() | tuple():
            return "; ".join(map(_format_value, value))
    return str(value)
