"""The `Project` that `derlem.open_project` returns."""

from derlem.api.audits import AuditMethods
from derlem.api.changes import ChangeMethods
from derlem.api.crawls import CrawlMethods
from derlem.api.datasets import DatasetMethods
from derlem.api.diagnostics import DiagnosticMethods
from derlem.api.evaluation import EvaluationMethods
from derlem.api.imports import ImportMethods
from derlem.api.jobs import JobMethods
from derlem.api.publications import PublicationMethods
from derlem.api.reviews import ReviewMethods
from derlem.api.runs import RunMethods
from derlem.api.schedules import ScheduleMethods
from derlem.api.sessions import SessionMethods
from derlem.api.site_suggestions import SiteSuggestionMethods
from derlem.api.sites import SiteMethods
from derlem.api.source_corrections import SourceCorrectionMethods
from derlem.api.source_summaries import SourceSummaryMethods
from derlem.api.sources import SourceMethods
from derlem.api.store import StoreMethods
from derlem.api.suggestions import SuggestionMethods
from derlem.api.topics import TopicMethods
from derlem.api.training import TrainingMethods
from derlem.api.typos import TypoMethods


class Project(
    SourceCorrectionMethods,  # it extends several of the others, so it precedes them
    AuditMethods,
    ChangeMethods,
    CrawlMethods,
    DatasetMethods,
    DiagnosticMethods,
    EvaluationMethods,
    ImportMethods,
    JobMethods,
    PublicationMethods,
    ReviewMethods,
    RunMethods,
    ScheduleMethods,
    SessionMethods,
    SiteMethods,
    SiteSuggestionMethods,
    SourceMethods,
    SourceSummaryMethods,
    StoreMethods,
    SuggestionMethods,
    TopicMethods,
    TrainingMethods,
    TypoMethods,
):
    """A store, and the exports and runs in its home directory. Its methods do all that the commands do."""
