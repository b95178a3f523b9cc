"""Annotates reviews with topics and sentiments, and summarizes what a corpus says."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.display import Result
from derlem.api.requests import Operation, PathOrName, Reference, References, Request
from derlem_core.atomic_files import replace_atomically, write_atomically
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    import polars as pl

    from derlem.api.topic_report import TopicReport


class TopicOptions(Request):
    input: Reference | None = Field(default=None, description="An export or a file.")
    source: str | None = Field(default=None, description="A source or, with `input`, the source of that version.")
    topics: References = Field(default=[], description="By default, those of `examples`, or else proposed ones.")
    count: int = Field(default=10, ge=1, le=30, description="The number of topics to propose.")
    examples: Reference | None = Field(default=None, description="A file of reviews with their correct `topics`.")
    encoder: Reference | None = Field(default=None, description="A sentence encoder's Hub name or directory.")
    lang: str | None = None
    rating_max: float | None = Field(default=None, gt=0, description="For a file.")
    mapping: dict[str, str] = Field(default_factory=dict, description="For a file: the column of each field.")
    date_order: str | None = Field(default=None, description="For a file.")


class AnnotationOptions(TopicOptions):
    rating_model: Reference | None = Field(default=None, description="A rating run, which adds `predicted_rating`.")


@dataclass(frozen=True)
class AnnotationResult(Result):
    path: Path
    reviews: int
    computed: int
    """The number of distinct texts that were not in the cache."""
    topics: list[str]


class AnnotateRequest(AnnotationOptions, Operation[AnnotationResult]):
    out: Path = Field(description="A .jsonl, .csv or .parquet file.")
    force: bool = Field(default=False, description="Replace `out` if it exists.")

    def execute(self, project: ProjectBase) -> AnnotationResult:
        from derlem.api.annotation import open_annotation
        from derlem.api.annotation_files import get_writer

        path = self.out.expanduser()
        write_file = get_writer(path)
        if path.exists() and not self.force:  # it may hold the user's corrections
            raise DerlemError(f"{path} exists: choose another --out, or replace it with --force")
        _check_output_path(path)
        with (
            open_annotation(project, self, self.rating_model) as annotation,
            replace_atomically(path) as temporary_path,
        ):
            write_file(annotation, temporary_path)
        annotator = annotation.annotator
        return AnnotationResult(path, annotation.review_count, annotator.computed_count, annotator.names)


class AnnotateDatasetRequest(AnnotationOptions, Operation[Dataset]):
    out: Path | None = Field(default=None, description="A directory for the copy. By default, in the home directory.")
    force: bool = Field(default=False, description="Replace an export in `out`.")

    def execute(self, project: ProjectBase) -> Dataset:
        from derlem.api.annotated_datasets import annotate_dataset

        return annotate_dataset(project, self)


class TopicsRequest(TopicOptions, Operation["TopicReport"]):
    by: str | None = Field(default=None, description="`item`, `rating`, `year`, or the key of an extra.")
    max_groups: int = Field(default=20, ge=1, le=10_000)
    html: Path | None = Field(default=None, description="A file for the report.")

    def execute(self, project: ProjectBase) -> TopicReport:
        from derlem.api.annotation import open_annotation
        from derlem.api.topic_report import summarize_annotation

        if self.html:
            if self.html.suffix.lower() not in (".html", ".htm"):
                raise DerlemError(f"--html {self.html} must end with .html")
            _check_output_path(self.html.expanduser())
        with open_annotation(project, self) as annotation:
            report = summarize_annotation(annotation, self.by, self.max_groups)
        if self.html:
            write_atomically(self.html.expanduser(), report.render_html())
        return report


def _check_output_path(path: Path) -> None:
    """Fails before the annotation, which may take long."""
    if path.is_dir():
        raise DerlemError(f"{path} is a directory, not a file")
    if not path.parent.is_dir():
        raise DerlemError(f"can't write {path}: there is no directory {path.parent}")


class TopicMethods(ProjectBase):
    def iter_annotations(self, input: PathOrName | None = None, **options: Any) -> Generator[dict[str, Any]]:
        """Streams reviews with their `topics`. `options` are fields of `AnnotationOptions`."""
        from derlem.api.annotation import open_annotation

        request = AnnotationOptions.parse(input=input, **options)
        with (
            open_annotation(self, request, request.rating_model) as annotation,
            closing(annotation.iter_batches()) as batches,
        ):
            for batch in batches:
                yield from map(annotation.build_row, batch)

    def annotate_reviews(self, input: PathOrName | None = None, **options: Any) -> pl.DataFrame:
        """The rows of `iter_annotations` as a Polars frame, in which `topics` is a struct with a field per topic."""
        import polars as pl

        from derlem.api.annotation import open_annotation

        request = AnnotationOptions.parse(input=input, **options)
        with open_annotation(self, request, request.rating_model) as annotation:
            return pl.concat(map(annotation.build_frame, annotation.iter_batches()), rechunk=True)

    def write_annotations(
        self, input: PathOrName | None = None, *, out: PathOrName, **options: Any
    ) -> AnnotationResult:
        """Writes annotated reviews to a file. `options` are fields of `AnnotateRequest`."""
        return self.execute(AnnotateRequest.parse(input=input, out=out, **options))

    def annotate_dataset(self, input: PathOrName | None = None, **options: Any) -> Dataset:
        """Writes a copy of an export with the added columns. `options` are fields of `AnnotateDatasetRequest`."""
        return self.execute(AnnotateDatasetRequest.parse(input=input, **options))

    def summarize_topics(self, input: PathOrName | None = None, **options: Any) -> TopicReport:
        """Each topic's share, sentiment, mean rating, trend and quotes. `options` are fields of `TopicsRequest`."""
        return self.execute(TopicsRequest.parse(input=input, **options))
