"""Suggests entries for a typo map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset_lookup import find_export
from derlem.api.display import Table
from derlem.api.requests import Operation, PathOrName, Reference, References
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from cleaning.typos.suggestions import Suggestion


class TypoRequest(Operation["Table[Suggestion]"]):
    export: Reference | None = Field(default=None, description="Without it, the store is read.")
    sources: References = Field(default=[])
    version: Reference = Field(default="v2.2", description="The recipe that cleans the store's text first.")
    min_count: int = Field(default=3, ge=1)
    limit: int = Field(default=500, ge=1)

    def execute(self, project: ProjectBase) -> Table[Suggestion]:
        from cleaning import recipe
        from cleaning.typos.suggestions import open_export_texts, open_source_texts, suggest_corrections

        if self.export and self.sources:
            raise DerlemError("give an export or --source, not both")
        if self.export:
            texts = open_export_texts(find_export(project.settings.exports, self.export))
            return Table(suggest_corrections(texts, self.min_count)[: self.limit])
        with project.connect() as conn:
            texts = open_source_texts(conn, self.sources, recipe.load(self.version))
            return Table(suggest_corrections(texts, self.min_count)[: self.limit])


def list_suggestion_fields() -> tuple[str, ...]:
    from cleaning.typos.suggestions import Suggestion

    return Suggestion._fields


class TypoMethods(ProjectBase):
    def suggest_typos(
        self, export: PathOrName | None = None, source: str | Sequence[str] = (), **options: Any
    ) -> Table[Suggestion]:
        """Typo-map entries, most frequent first. `options` are fields of `TypoRequest`."""
        return self.execute(TypoRequest.parse(export=export, **{"sources": source} | options))
