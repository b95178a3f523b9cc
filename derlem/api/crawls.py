"""Crawls a site into a source, and reparses a source's archived pages."""

from __future__ import annotations

import shlex
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem.api.event_loops import call_outside_loop
from derlem.api.requests import JobRequest, JobResult, Operation, PathOrName, Reference, References
from derlem.api.time_estimates import TimeEstimator
from derlem.progress import DetailedStep
from derlem_core.counts import format_count, select_form
from derlem_core.errors import DerlemError
from derlem_core.events import Listener, Note, Step

if TYPE_CHECKING:
    from crawler.extraction.methods import MethodSample
    from crawler.spider import Progress
    from crawler.state.report import Problem, Report
    from db.connection import Connection
    from derlem.api.crawl_plans import ResolvedPlan
    from derlem.api.jobs import Job

_MAX_LISTED_PROBLEMS = 20
_MAX_LISTED_TARGETS = 5
_MAX_LISTED_METHODS = 20  # a source may have a thousand hosts


@dataclass(frozen=True)
class CrawlResult(Result):
    source: str
    pages: int
    items: int
    reviews: int
    new: int
    edited: int
    gone: int
    problems: Table[Problem]
    notes: list[str]
    report: Report = field(repr=False)
    """The crawler's full report, with the coverage of each field."""

    @classmethod
    def from_report(cls, report: Report) -> Self:
        return cls(
            source=report.source,
            pages=report.pages,
            items=report.items,
            reviews=report.reviews,
            new=report.new,
            edited=report.edited,
            gone=report.gone,
            problems=Table(report.problems),
            notes=report.notes,
            report=report,
        )

    @property
    def healthy(self) -> bool:
        return not self.problems

    @property
    def summary(self) -> str:
        rendered = f" ({self.report.rendered:,} in the browser)" if self.report.rendered else ""
        pages_left = format_count(self.report.pages_left, "known page")
        remaining = "" if self.report.complete else f"; stopped with {pages_left} left"
        hosts = f" of {format_count(len(self.report.hosts), 'host')}" if self.report.hosts else ""
        return (
            f"{self.source}: {format_count(self.reviews, 'review')} of {format_count(self.items, 'item')} "
            f"on {format_count(self.pages, 'page')}{hosts}{rendered}: "
            f"{self.new:,} new, {self.edited:,} edited, {self.gone:,} gone{remaining}"
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.report) | {"healthy": self.healthy}

    def raise_for_problems(self, print_line: Callable[[str], None] = lambda line: None) -> None:
        """Raises with the first problem, after passing the next few to `print_line`."""
        message = "the crawl is incomplete, and no review was marked as gone"
        if hosts := self.report.hosts:
            failed_count = sum(not report.healthy for report in hosts.values())
            message = (
                f"{failed_count:,} of {format_count(len(hosts), 'host')} {select_form(failed_count, 'is', 'are')} "
                "incomplete, and none of their reviews was marked as gone"
            )
        _raise_for_problems(self.problems, message, print_line)


@dataclass(frozen=True)
class ReparseResult(Result):
    pages: int
    new: int
    repaired: int
    problems: Table[Problem]

    def raise_for_problems(self, print_line: Callable[[str], None] = lambda line: None) -> None:
        _raise_for_problems(self.problems, "some archived pages could not be read", print_line)


def _raise_for_problems(problems: Sequence[Problem], message: str, print_line: Callable[[str], None]) -> None:
    if not problems:
        return
    for problem in problems[1:_MAX_LISTED_PROBLEMS]:
        print_line(f"{problem.url}: {problem.cause}")
    if len(problems) > _MAX_LISTED_PROBLEMS:
        print_line(f"... and {len(problems) - _MAX_LISTED_PROBLEMS:,} more; --json lists them all")
    raise DerlemError(f"{message}: {problems[0].url}: {problems[0].cause}")


class CrawlRequest(JobRequest[CrawlResult]):
    job_kind: ClassVar[str] = "crawl"
    argument_field: ClassVar[str] = "target"
    option_names: ClassVar[Mapping[str, str]] = {"kind": "as"}

    target: Reference | None = Field(
        default=None, description="A site, a .toml definition, a URL, a file of URLs or a source."
    )
    more_targets: References = Field(default=[], description="Further targets of the same source, on any hosts.")
    source: str | None = Field(default=None, description="Without `target`, this source's crawl is repeated.")
    lang: str | None = None
    delay: float = Field(default=1.0, ge=0, description="Seconds between requests to each host.")
    max_pages: int | None = Field(default=None, ge=1)
    new_only: bool = False
    base_url: str | None = None
    include: References = Field(default=[])
    exclude: References = Field(default=[])
    kind: str = Field(default="auto", description="How to read a URL: auto, schema or blog.")
    follow: bool = Field(default=True, description="If false, only the targets' own reviews are read.")
    restart: bool = False
    accept_changes: bool = False

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        """Further targets are arguments too."""
        command = super().format_command({name: value for name, value in values.items() if name != "more_targets"})
        more_targets = values.get("more_targets", [])
        command = " ".join([command, *map(shlex.quote, more_targets[:_MAX_LISTED_TARGETS])])
        omitted_count = len(more_targets) - _MAX_LISTED_TARGETS
        return f"{command}  # and {format_count(omitted_count, 'more URL')}" if omitted_count > 0 else command

    def execute(self, project: ProjectBase) -> CrawlResult:
        return self._run_crawl(project, shows_samples=True)

    def _run_crawl(self, project: ProjectBase, *, shows_samples: bool) -> CrawlResult:
        with project.open_database() as database, project.report_progress() as on_event:
            with database.connect() as conn:
                resolved = self._resolve_plan(project, conn)

            from crawler.crawl import crawl
            from crawler.spider import Options

            monitor = _CrawlMonitor(on_event, shows_samples=shows_samples)
            options = Options(
                **self.model_dump(include={"delay", "max_pages", "new_only", "restart", "accept_changes"}),
                browser=project.settings.browser,
                on_progress=monitor.report_progress,
                on_method=monitor.report_method,
            )
            report = monitor.run_crawl(
                lambda: crawl(
                    database,
                    resolved.plan,
                    options,
                    source=resolved.source_name,
                    language=self.lang,
                    sites=project.settings.sites,
                )
            )
        return CrawlResult.from_report(report)

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        with project.connect() as conn:
            resolved = self._resolve_plan(project, conn)
        if not resolved.has_url_file:
            return resolved.source_name, self
        # The worker may be on another machine.
        plan = resolved.plan
        update = {"target": plan.target, "more_targets": plan.more_targets, "source": resolved.source_name}
        return resolved.source_name, self.model_copy(update=update)

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        request = self.model_copy(update={"restart": False}) if job.attempts > 1 else self
        result = request._run_crawl(project, shows_samples=False)  # an erasure doesn't reach a job's log
        with project.report_progress() as on_event:
            result.raise_for_problems(lambda line: on_event(Note(line)))
        counts = f"{result.new:,} new, {result.edited:,} edited, {result.gone:,} gone"
        return JobResult(summary=f"{format_count(result.reviews, 'review')}: {counts}.")

    def _resolve_plan(self, project: ProjectBase, conn: Connection) -> ResolvedPlan:
        from derlem.api.crawl_plans import resolve_plan

        changes = self.model_dump(include={"base_url", "include", "exclude", "kind", "follow"}, exclude_defaults=True)
        resolved = resolve_plan(conn, project.settings, self.target, self.source, self.lang, changes, self.more_targets)
        resolved.check_schedules(conn)
        return resolved


class _CrawlMonitor:
    """Converts a crawl's progress to events, and stops a crawl in another thread when the caller is interrupted."""

    def __init__(self, on_event: Listener, *, shows_samples: bool) -> None:
        self._on_event = on_event
        self._shows_samples = shows_samples
        self._method_count = 0
        self._interrupted = threading.Event()
        self._start_time = time.monotonic()
        self._initial_page_count: int | None = None
        self._estimator = TimeEstimator()

    def run_crawl(self, crawl: Callable[[], Report]) -> Report:
        self._on_event(Step("Crawling", 0, 0))
        return call_outside_loop(crawl, self._interrupted.set)

    def report_method(self, sample: MethodSample) -> None:
        self._method_count += 1
        if self._method_count > _MAX_LISTED_METHODS:
            return
        self._on_event(Note(sample.description))
        if self._shows_samples:
            self._on_event(Note(f"  sample: {sample.format_review()}"))

    def report_progress(self, progress: Progress) -> None:
        if self._interrupted.is_set():
            raise DerlemError("the crawl was interrupted; the same call resumes it")
        if self._initial_page_count is None:
            self._initial_page_count = progress.pages
        pages_per_second = (progress.pages - self._initial_page_count) / max(time.monotonic() - self._start_time, 1)
        detail = f"{format_count(progress.reviews, 'review')}, {pages_per_second:.1f} pages/s"
        self._estimator.add_sample(time.monotonic(), progress.pages, progress.pages + progress.waiting)
        if estimate := self._estimator.format_estimate():
            detail += f", {estimate}"
        self._on_event(DetailedStep("Crawling", progress.pages, progress.pages + progress.waiting, detail))


class ReparseRequest(Operation[ReparseResult]):
    source: str
    site: Reference | None = Field(default=None, description="A definition to use instead of the source's own.")

    def execute(self, project: ProjectBase) -> ReparseResult:
        from crawler.reparse import reparse_source

        with project.open_database() as database:
            result = reparse_source(database, self.source, site=self.site, sites=project.settings.sites)
        return ReparseResult(result.pages, result.outcome.new, result.outcome.edited, Table(result.problems))


class CrawlMethods(ProjectBase):
    def crawl_site(self, target: PathOrName | Iterable[PathOrName] | None = None, **options: Any) -> CrawlResult:
        """Crawls one target or several into a source, or resumes the crawl. `options` are fields of `CrawlRequest`.

        A page that fails raises no error: check the result's `healthy`, or call its `raise_for_problems`.
        """
        if isinstance(target, Iterable) and not isinstance(target, str):
            if not (targets := list(target)):
                raise DerlemError("the list of targets is empty")
            target = targets[0]
            options["more_targets"] = targets[1:]
        return self.execute(CrawlRequest.parse(target=target, **options))

    def reparse_source(self, source: str, **options: Any) -> ReparseResult:
        """Extracts a source's archived pages again, with no network. `options` are fields of `ReparseRequest`."""
        return self.execute(ReparseRequest.parse(source=source, **options))

    def ensure_public_source(self, target: str, source: str | None = None, lang: str | None = None) -> str:
        """Creates a source for an untrusted `target`, and returns its name.

        `target` can't be a file, and no crawl of the new source connects to a private address.
        """
        from derlem.api.crawl_plans import ensure_public_source

        with self.connect() as conn:
            return ensure_public_source(conn, self.settings, target, source, lang)
