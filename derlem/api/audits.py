"""Audits an export, and reads its dropped reviews."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem.api.display import Result, Table
from derlem.api.requests import PathOrName
from derlem_core.manifest import MANIFEST_FILENAME

if TYPE_CHECKING:
    import polars as pl

    from cleaning.audit.results import Audit
    from cleaning.audit.results import ReviewGroup as ReviewGroup
    from cleaning.audit.results import SplitOverlap as SplitOverlap

_MAX_CACHED_AUDITS = 32


@dataclass(frozen=True)
class AuditResult(Result):
    name: str
    findings: list[str]
    """The summary, in sentences."""
    groups: Table[ReviewGroup]
    """The reviews that were read, those that were kept, and those that each step dropped."""
    overlaps: Table[SplitOverlap]
    reviews: int
    duplicates: int | None
    near_duplicates: int | None
    stated_ratings: int | None
    notes: list[str]
    """Why a part is missing or out of date."""

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in (*self.findings, *self.notes))
        return f"<ul>{items}</ul>{self.groups._repr_html_()}{self.overlaps._repr_html_()}"


class AuditMethods(ProjectBase):
    def audit_dataset(self, reference: PathOrName, *, recount: bool = True) -> AuditResult:
        """Compares kept with dropped reviews, and counts what the splits share and the texts that state a rating.

        Without `recount` it only reads the stored audit, which has near-duplicates only for a small export.
        """
        from cleaning.audit.results import read_audit

        dataset = Dataset.open(find_export(self.settings.exports, reference))
        if not recount:
            return _build_result(dataset, read_audit(dataset.path), is_recounted=False)
        cache_key = (dataset.path, (dataset.path / MANIFEST_FILENAME).read_bytes())
        cache = self.get_cache("audits", _MAX_CACHED_AUDITS)
        result: AuditResult = cache.get_or_compute(cache_key, lambda: self._recount(dataset))
        return result

    def read_rejects(self, reference: PathOrName, step: str | None = None) -> pl.DataFrame:
        """The dropped reviews, or those of one step, with their masked texts as of the export."""
        import polars as pl

        from cleaning.audit.rejects import REJECT_SCHEMA

        batches = self._iter_reject_batches(find_export(self.settings.exports, reference), step)
        return pl.concat([pl.DataFrame(schema=REJECT_SCHEMA), *batches])

    def iter_rejects(self, reference: PathOrName, step: str | None = None) -> Iterator[dict[str, Any]]:
        """The rows of `read_rejects`, as a stream."""
        for batch in self._iter_reject_batches(find_export(self.settings.exports, reference), step):
            yield from batch.iter_rows(named=True)

    def _iter_reject_batches(self, export_directory: Path, step: str | None) -> Iterator[pl.DataFrame]:
        from cleaning.audit.rejects import iter_rejects

        with self.connect() as conn:
            yield from iter_rejects(conn, export_directory, step)

    def _recount(self, dataset: Dataset) -> AuditResult:
        from cleaning.audit import auditor

        audit = auditor.audit_export(dataset.path)
        if audit.selection is None and self.settings.has_store():
            with self.connect() as conn:
                audit = replace(audit, selection=auditor.audit_selection_in_store(conn, dataset.path))
        return _build_result(dataset, audit, is_recounted=True)


def _build_result(dataset: Dataset, audit: Audit, *, is_recounted: bool) -> AuditResult:
    from cleaning.audit.findings import list_findings

    notes = []
    if audit.selection is None:
        notes.append("It stores no audit, so only the store that made it can compare kept with dropped reviews.")
    elif dataset.manifest.erasures and audit.selection.kept.reviews != dataset.reviews:
        notes.append("The counts that were made at the export include reviews that were erased since.")
    if is_recounted and dataset.manifest.links_only:
        notes.append("It holds only links, so near-duplicates are not counted: rebuild it first.")
    return AuditResult(
        name=dataset.name,
        findings=list_findings(audit),
        groups=Table(audit.selection.groups if audit.selection else ()),
        overlaps=Table(audit.leakage.overlaps if audit.leakage else ()),
        reviews=dataset.reviews,
        duplicates=audit.leakage.duplicates if audit.leakage else None,
        near_duplicates=audit.leakage.near_duplicates if audit.leakage else None,
        stated_ratings=audit.leakage.stated_ratings if audit.leakage else None,
        notes=notes,
    )
