"""Publishes exports on a Hugging Face Hub, and lists the published copies."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset_lookup import find_export
from derlem.api.display import Result, Table
from derlem.api.requests import Operation, PathOrName, Reference
from derlem_core.errors import DerlemError
from derlem_core.manifest import read_manifest

if TYPE_CHECKING:
    from derlem.settings import Settings


class MissingLicenseError(DerlemError):
    """Neither the request, the recipe nor the card names a licence."""


@dataclass(frozen=True)
class Upload(Result):
    url: str
    tag: str
    private: bool
    license: str
    links_only: bool
    files: dict[str, int]
    """The size in bytes of each file that is sent."""
    withheld: list[str]
    deleted: list[str]
    """An earlier export's data files in the repository. A dry run doesn't look for them."""
    commit: str | None = None
    """None until the files are sent."""
    history_has_erased_reviews: bool = False
    """Whether this upload replaces one from before an erasure, which stays in the repository's history."""


@dataclass(frozen=True)
class Publication(Result):
    export_name: str
    url: str
    commit: str | None
    private: bool
    license: str
    sources: list[str]
    published_at: dt.datetime
    status: str
    """`current`, `outdated` if the repository or its history holds erased reviews, or `unknown`."""


class PublishRequest(Operation[Upload]):
    export: Reference
    repo: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*/[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}$", description="USER/NAME")
    license: str | None = Field(default=None, pattern=r"\S", description="By default the card's or the recipe's.")
    public: bool = False
    endpoint: str | None = Field(default=None, pattern=r"^https?://[^@\s]+$", description="By default HF_ENDPOINT.")
    dry_run: bool = False

    def execute(self, project: ProjectBase, confirm: Callable[[Upload], None] = lambda upload: None) -> Upload:
        from cleaning.publishing import records, staging
        from cleaning.publishing.hub import HubRepository

        home = project.settings.home
        export_directory = find_export(project.settings.exports, self.export)
        license_name = self.license or staging.read_license(export_directory)
        if not license_name:
            raise MissingLicenseError(f"{export_directory.name} has no licence: give one with --license, such as mit")
        repository = HubRepository(self.repo, self.endpoint)
        publisher = self.repo.partition("/")[0]
        with staging.stage_copy(
            export_directory, license_name=license_name, url=repository.url, publisher=publisher
        ) as copy:
            manifest = copy.manifest
            upload = Upload(
                url=repository.url,
                tag=manifest.name,
                private=not self.public,
                license=license_name,
                links_only=manifest.links_only,
                files=copy.file_sizes,
                withheld=copy.withheld_names,
                deleted=[] if self.dry_run else repository.list_stale_files(copy.file_sizes, private=not self.public),
            )
            if self.dry_run:
                return upload
            confirm(upload)

            record = records.PublicationRecord(
                export_name=manifest.name,
                export_path=export_directory,
                sources=manifest.source_names,
                data_checksums=manifest.data_checksums,
                url=upload.url,
                private=upload.private,
                license=license_name,
                published_at=dt.datetime.now(dt.UTC),
            )
            if repository.create(private=upload.private):
                records.delete_records(home, record.url)
            earlier_records = [
                earlier
                for earlier in records.list_records(home)
                if (earlier.url, earlier.export_name) == (record.url, record.export_name)
            ]
            record.history_has_erased_reviews = any(
                earlier.history_has_erased_reviews or earlier.data_checksums != record.data_checksums
                for earlier in earlier_records
            )
            # An erasure that ran while `confirm` waited has not changed the staged copy.
            if read_manifest(export_directory).data_checksums != record.data_checksums:
                raise DerlemError(f"{manifest.name} has changed since its files were listed; publish it again")
            if not earlier_records:  # an interrupted upload may have reached the Hub
                records.write_record(home, record)
            record.commit = repository.commit_files(copy.directory, upload.files, upload.deleted, upload.tag)
            records.write_record(home, record)
        return replace(upload, commit=record.commit, history_has_erased_reviews=record.history_has_erased_reviews)


def list_publications(settings: Settings) -> Table[Publication]:
    from cleaning.publishing import records

    return Table(
        Publication(
            **record.model_dump(exclude={"export_path", "data_checksums", "history_has_erased_reviews"}),
            status=record.get_status(settings.exports),
        )
        for record in records.list_records(settings.home)
    )


class PublicationMethods(ProjectBase):
    def publish_dataset(
        self, export: PathOrName, repo: str, *, confirm: Callable[[Upload], None] = lambda upload: None, **options: Any
    ) -> Upload:
        """`options` are fields of `PublishRequest`. `confirm` is called before anything is sent, and may raise."""
        return PublishRequest.parse(export=export, repo=repo, **options).execute(self, confirm)

    def list_publications(self) -> Table[Publication]:
        """The latest upload of each export to each repository, oldest first."""
        return list_publications(self.settings)
