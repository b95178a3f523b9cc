"""The schema. Migrations must produce exactly these tables; queries are plain SQL in the other modules.

History tables append: a row holds from its `revision` until the revision in `superseded`, which is null on the
current row. The store as of revision R is `revision <= R AND (superseded IS NULL OR superseded > R)`.

Tables with a row per review have no foreign keys. Their checks would cost more than the writes themselves, and
`db.review_writer` is their only writer.
"""

import datetime as dt
from typing import Any, ClassVar
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    MetaData,
    Text,
    UniqueConstraint,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, TSVECTOR
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

# Keys are compared as bytes: faster than a locale's collation, and the same on every server.
Key = Text(collation="C")


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger,
        float: Double,
        str: Text,
        bytes: LargeBinary,
        dt.datetime: DateTime(timezone=True),
        list[str]: ARRAY(Text),
        list[int]: ARRAY(BigInteger),
        dict[str, Any]: JSONB,
    }


class IdMixin:
    id: Mapped[int] = mapped_column(Identity(), primary_key=True, sort_order=-2)


class SourceIdMixin:
    source_id: Mapped[int] = mapped_column(ForeignKey("source.id", ondelete="CASCADE"), sort_order=-1)


class CreatedAtMixin:
    created_at: Mapped[dt.datetime] = mapped_column(server_default=func.clock_timestamp())


class HistoryMixin:
    revision: Mapped[int] = mapped_column(primary_key=True)
    superseded: Mapped[int | None]


class Secret(Base):
    """Stores the pseudonym key, so that every worker uses the same one."""

    __tablename__ = "secret"
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[bytes]


class Source(IdMixin, CreatedAtMixin, Base):
    __tablename__ = "source"
    name: Mapped[str] = mapped_column(Key, unique=True)
    language: Mapped[str]
    rating_max: Mapped[float | None]
    editorial: Mapped[bool | None]  # null: not stated, so an export infers it from the reviews
    synthetic: Mapped[bool] = mapped_column(server_default="false")
    site: Mapped[str | None]  # a site's name or a start URL; null for imports
    plan: Mapped[dict[str, Any] | None]  # the `crawler.plan.Plan` with which it is crawled or reparsed again
    revision: Mapped[int] = mapped_column(server_default="0")


class Revision(CreatedAtMixin, Base):
    __tablename__ = "revision"
    source_id: Mapped[int] = mapped_column(ForeignKey("source.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    cause: Mapped[str]  # crawl, import, reparse, undo or erase
    # The source's settings at this revision, filled in when they change. A null `language` means the current ones.
    language: Mapped[str | None]
    rating_max: Mapped[float | None]
    # True if derlem 0.1 wrote it, whose imports chose columns by their names alone. See `db.remapped_matching`.
    predates_inference: Mapped[bool] = mapped_column(server_default="true")


class Item(IdMixin, SourceIdMixin, Base):
    __tablename__ = "item"
    __table_args__ = (UniqueConstraint("source_id", "key"),)
    key: Mapped[str] = mapped_column(Key)


class ItemDetail(HistoryMixin, Base):
    __tablename__ = "item_detail"
    item_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    title: Mapped[str | None]
    categories: Mapped[list[str] | None]
    description: Mapped[str | None]
    url: Mapped[str | None]
    extra: Mapped[dict[str, Any] | None]


class Author(IdMixin, Base):
    """An author with an id on the source. Guests and name-only authors have no row."""

    __tablename__ = "author"
    __table_args__ = (UniqueConstraint("source_id", "key"),)
    source_id: Mapped[int]
    key: Mapped[str] = mapped_column(Key)


class AuthorDetail(HistoryMixin, Base):
    __tablename__ = "author_detail"
    author_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    name: Mapped[str | None]
    extra: Mapped[dict[str, Any] | None]


class Review(IdMixin, Base):
    """`id` grows in the order of storing. `twin` counts, from 0, the different reviews that share one `key`."""

    __tablename__ = "review"
    __table_args__ = (UniqueConstraint("source_id", "key", "twin"),)
    source_id: Mapped[int]
    item_id: Mapped[int] = mapped_column(index=True)
    author_id: Mapped[int | None]
    twin: Mapped[int]
    key: Mapped[str] = mapped_column(Key)
    author_name: Mapped[str | None]  # only where there is no author id


class FormerAttribution(HistoryMixin, Base):
    """The item and author that a review had before a correction. The current ones are in `review`."""

    __tablename__ = "former_attribution"
    review_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    item_id: Mapped[int]
    author_id: Mapped[int | None]
    author_name: Mapped[str | None]


class ReviewVersion(HistoryMixin, Base):
    __tablename__ = "review_version"
    __table_args__ = (Index("review_version_edit_idx", "revision", postgresql_where=text("version > 1")),)
    review_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    version: Mapped[int]
    rating: Mapped[float | None]
    rating_max: Mapped[float | None]
    digest: Mapped[UUID]  # of text, title and rating
    repair: Mapped[bool]
    title: Mapped[str | None]
    text: Mapped[str]


class ReviewDetail(HistoryMixin, Base):
    """The fields that can be filled in without creating a version. A review with none of them has no row.

    Replacing a known `label` or `reply` does create a version, which has the last values stored while it was current.
    """

    __tablename__ = "review_detail"
    __table_args__ = (Index("review_detail_gone_idx", "review_id", postgresql_where=text("gone")),)
    review_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    helpful_yes: Mapped[int | None]
    helpful_all: Mapped[int | None]
    date: Mapped[dt.date | None]
    gone: Mapped[bool | None]
    split: Mapped[str | None]
    url: Mapped[str | None]
    extra: Mapped[dict[str, Any] | None]
    time: Mapped[dt.time | None]
    verified: Mapped[bool | None]
    label: Mapped[str | None]
    reply: Mapped[str | None]


class ChangeLog(IdMixin, SourceIdMixin, Base):
    """The reviews whose version, reply or `gone` a revision changed, up to 10,000 in a row."""

    __tablename__ = "change_log"
    __table_args__ = (Index(None, "source_id", "revision"),)
    revision: Mapped[int]
    review_ids: Mapped[list[int]]


class ImportFingerprint(Base):
    """A hash of an import's files and options, with its result. It is valid while the source is at `revision`."""

    __tablename__ = "import_fingerprint"
    source_id: Mapped[int] = mapped_column(ForeignKey("source.id", ondelete="CASCADE"), primary_key=True)
    fingerprint: Mapped[bytes] = mapped_column(primary_key=True)
    revision: Mapped[int]
    result: Mapped[bytes]


class Tombstone(Base):
    """A keyed hash of an erased author's id or name. It names its source, so that it outlives a removal."""

    __tablename__ = "tombstone"
    source: Mapped[str] = mapped_column(Key, primary_key=True)
    digest: Mapped[bytes] = mapped_column(primary_key=True)


class RemovedAuthorship(Base):
    """The reviews of one author of a removed source, so that an erasure can still find them in its exports."""

    __tablename__ = "removed_authorship"
    source: Mapped[str] = mapped_column(Key, primary_key=True)
    author_digest: Mapped[bytes] = mapped_column(primary_key=True)  # as in a tombstone
    source_id: Mapped[int] = mapped_column(primary_key=True)
    review_keys: Mapped[list[str]]
    review_twins: Mapped[list[int]]


class WorkDirectory(Base):
    """A directory in which a command has created temporary files, which `kill -9` would leave behind."""

    __tablename__ = "work_directory"
    path: Mapped[str] = mapped_column(primary_key=True)


class InferredLayout(IdMixin, SourceIdMixin, CreatedAtMixin, Base):
    """The selectors that were inferred for the reviews of one of a source's hosts."""

    __tablename__ = "inferred_layout"
    __table_args__ = (UniqueConstraint("source_id", "host", "key"),)
    host: Mapped[str]
    key: Mapped[int]
    selectors: Mapped[dict[str, Any]]


class Crawl(IdMixin, SourceIdMixin, CreatedAtMixin, Base):
    __tablename__ = "crawl"
    __table_args__ = (Index("crawl_open_idx", "source_id", unique=True, postgresql_where=text("finished_at IS NULL")),)
    plan: Mapped[dict[str, Any]]
    new_only: Mapped[bool]
    since_revision: Mapped[int]  # the source's, when the crawl began
    finished_at: Mapped[dt.datetime | None]
    report: Mapped[dict[str, Any] | None]


class Page(IdMixin, Base):
    """The frontier: one row for each URL of a crawl."""

    __tablename__ = "page"
    __table_args__ = (
        UniqueConstraint("crawl_id", "host_index", "url"),
        Index(
            "page_pending_idx", "crawl_id", "host_index", "priority", "id", postgresql_where=text("state = 'pending'")
        ),
    )
    crawl_id: Mapped[int] = mapped_column(ForeignKey("crawl.id", ondelete="CASCADE"))
    url: Mapped[str] = mapped_column(Key)
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(server_default="pending")
    item: Mapped[str | None] = mapped_column(Key)
    context: Mapped[dict[str, Any]]
    priority: Mapped[int]
    attempt: Mapped[int] = mapped_column(server_default="1")
    error: Mapped[str | None]
    declared: Mapped[int | None]  # the item's number of reviews, as this page states it
    tally: Mapped[dict[str, Any] | None]  # its reviews, how many have each field, and how many were left out
    held: Mapped[bytes | None]  # as JSON, reviews that may be previews, until the crawl has seen the rest
    host_index: Mapped[int] = mapped_column(server_default="0")  # which of the plan's hosts led to this page


class Sighting(Base):
    """The reviews that an unfinished crawl has seen."""

    __tablename__ = "sighting"
    crawl_id: Mapped[int] = mapped_column(primary_key=True)
    review_id: Mapped[int] = mapped_column(primary_key=True)


class Archive(Base):
    """The latest body of each URL, as compressed for transfer."""

    __tablename__ = "archive"
    source_id: Mapped[int] = mapped_column(ForeignKey("source.id", ondelete="CASCADE"), primary_key=True)
    url: Mapped[str] = mapped_column(Key, primary_key=True)
    final_url: Mapped[str]
    kind: Mapped[str]
    item: Mapped[str | None]
    context: Mapped[dict[str, Any]]
    fetched_at: Mapped[dt.datetime]
    headers: Mapped[dict[str, Any]]
    authors: Mapped[list[str]]  # ids and names of the reviewers on the page
    body: Mapped[bytes]


class Host(Base):
    """The earliest time at which any worker may send a request to a host."""

    __tablename__ = "host"
    name: Mapped[str] = mapped_column(Key, primary_key=True)
    next_request_at: Mapped[dt.datetime]


class Dataset(IdMixin, CreatedAtMixin, Base):
    """An export in the catalog. `path` is relative to DERLEM_HOME, or absolute if it is outside."""

    __tablename__ = "dataset"
    name: Mapped[str]
    path: Mapped[str] = mapped_column(unique=True)
    recipe: Mapped[str]
    sources: Mapped[list[str]]
    reviews: Mapped[int]
    temporary: Mapped[bool] = mapped_column(server_default="false")  # only schedules have made it


class Run(IdMixin, CreatedAtMixin, Base):
    """A training run in the catalog. `path` is as for a dataset; `dataset` is the export's name."""

    __tablename__ = "run"
    path: Mapped[str] = mapped_column(unique=True)
    dataset: Mapped[str]


class Schedule(IdMixin, SourceIdMixin, CreatedAtMixin, Base):
    __tablename__ = "schedule"
    cron: Mapped[str]
    timezone: Mapped[str]
    crawl_request: Mapped[dict[str, Any]]  # the options of each crawl, as fields of `CrawlRequest`
    versions: Mapped[list[str]]  # to export after the crawl
    config: Mapped[str | None]  # to train on the last of them
    keep: Mapped[int | None]
    next_run: Mapped[dt.datetime | None]  # null while it is paused
    done_revision: Mapped[int | None]  # the source's, when all its steps last succeeded
    digest_revision: Mapped[int | None]  # the source's, at the last digest; null if the schedule posts none


class Product(IdMixin, CreatedAtMixin, Base):
    """A directory that a schedule created, and may delete. `kind` is `run`, `unfinished run` or a version."""

    __tablename__ = "product"
    schedule_id: Mapped[int] = mapped_column(ForeignKey("schedule.id", ondelete="CASCADE"))
    kind: Mapped[str]
    name: Mapped[str]


class Job(IdMixin, CreatedAtMixin, Base):
    """A request for a worker. procrastinate's own tables only deliver its id."""

    __tablename__ = "job"
    kind: Mapped[str]  # the `job_kind` of a request type
    subject: Mapped[str]  # the source, or the export that is trained on
    request: Mapped[dict[str, Any]]  # the fields of the request type of `kind` that differ from their defaults
    context: Mapped[dict[str, Any]]  # `working_directory`; or a schedule's `revision` and `remaining_versions`
    schedule_id: Mapped[int | None] = mapped_column(ForeignKey("schedule.id", ondelete="SET NULL"))
    status: Mapped[str] = mapped_column(server_default="queued")
    attempts: Mapped[int] = mapped_column(server_default="0")
    started_at: Mapped[dt.datetime | None]
    finished_at: Mapped[dt.datetime | None]
    outcome: Mapped[str | None]
    progress: Mapped[dict[str, Any] | None]  # while it runs: `stage`, `done`, `total` and `estimate`
    result_name: Mapped[str | None]  # the export or the run that it wrote
    partial: Mapped[bool] = mapped_column(server_default="false")  # a crawl that stopped at its page limit


class WebSession(Base):
    """A browser that is signed in to the dashboard."""

    __tablename__ = "web_session"
    digest: Mapped[bytes] = mapped_column(primary_key=True)  # of its cookie, keyed with the server's token
    expires_at: Mapped[dt.datetime]


class SearchEntry(Base):
    """The words of a review's current version. It is filled asynchronously, or writes would be four times slower."""

    __tablename__ = "search_entry"
    __table_args__ = (Index("search_entry_words_idx", "words", postgresql_using="gin"),)
    review_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    words: Mapped[str] = mapped_column(TSVECTOR)


class SearchProgress(Base):
    """The last review of a source that has an entry, and the revision up to which its edits are indexed."""

    __tablename__ = "search_progress"
    source_id: Mapped[int] = mapped_column(
        ForeignKey("source.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    review_id: Mapped[int]
    revision: Mapped[int]
