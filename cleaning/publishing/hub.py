"""A dataset repository on a Hugging Face Hub."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

from cleaning.audit.results import AUDIT_FILENAME
from cleaning.errors import CleaningError
from cleaning.output.formats import is_format_file_name
from cleaning.output.parquet import ITEMS_FILENAME, is_data_file_name

_REPO_TYPE = "dataset"
_TIMEOUT_SECONDS = 30


class HubRepository:
    """The token, and the default endpoint, come from `huggingface_hub`'s own settings."""

    def __init__(self, repo_id: str, endpoint: str | None) -> None:
        self.repo_id = repo_id
        self._api = HfApi(endpoint=endpoint and endpoint.rstrip("/"), library_name="derlem")
        self.url = f"{self._api.endpoint}/datasets/{repo_id}"

    def list_stale_files(self, file_names: Iterable[str], *, private: bool) -> list[str]:
        """An earlier export's data that `file_names` don't replace. Raises if the repository has another visibility."""
        with self._describe_errors():
            try:
                info = self._api.dataset_info(self.repo_id, timeout=_TIMEOUT_SECONDS)
            except RepositoryNotFoundError:
                return []
        if private and not info.private:
            raise CleaningError(f"{self.url} exists and is public: add --public, or choose another --repo")
        if info.private and not private:
            raise CleaningError(
                f"{self.url} exists and is private. Making it public would expose its earlier revisions too, so do "
                "that in its settings, or choose another --repo"
            )
        remote_names = {sibling.rfilename for sibling in info.siblings or ()}
        return sorted(filter(_is_export_data, remote_names - set(file_names)))

    def create(self, *, private: bool) -> bool:
        """Returns whether it is new. Does nothing if it exists with that visibility."""
        with self._describe_errors():
            is_new = not self._api.repo_exists(self.repo_id, repo_type=_REPO_TYPE)
            self._api.create_repo(self.repo_id, repo_type=_REPO_TYPE, private=private, exist_ok=True)
        self.list_stale_files((), private=private)  # it may have been created, as public, since the first check
        return is_new

    def commit_files(self, directory: Path, file_names: Iterable[str], deleted_names: Sequence[str], tag: str) -> str:
        """Makes one commit, points `tag` at it, and returns its hash."""
        operations: list[CommitOperation] = [CommitOperationAdd(name, directory / name) for name in file_names]
        operations += [CommitOperationDelete(name) for name in deleted_names]
        with self._describe_errors():
            commit = self._api.create_commit(
                self.repo_id, operations, commit_message=f"Publish {tag}", repo_type=_REPO_TYPE
            )
            if any(ref.name == tag for ref in self._api.list_repo_refs(self.repo_id, repo_type=_REPO_TYPE).tags):
                self._api.delete_tag(self.repo_id, tag=tag, repo_type=_REPO_TYPE)
            self._api.create_tag(self.repo_id, tag=tag, revision=commit.oid, repo_type=_REPO_TYPE)
        return commit.oid

    @contextmanager
    def _describe_errors(self) -> Iterator[None]:
        try:
            yield
        except HfHubHTTPError as error:
            status = error.response.status_code
            remedy = "; run `hf auth login`, or set HF_TOKEN, with a token that may write there"
            cause = error.server_message or error.response.reason_phrase
            raise CleaningError(f"{self.url} answered {status}: {cause}{remedy * (status in (401, 403))}") from error
        # The client raises the last two for a card that the Hub rejects and for a failed transfer.
        except (httpx2.HTTPError, ConnectionError, ValueError, RuntimeError) as error:
            cause = f"{error} {error.__cause__}" if isinstance(error, RuntimeError) else str(error)
            raise CleaningError(f"cannot publish to {self.url}: {' '.join(cause.split())}") from error


def _is_export_data(name: str) -> bool:
    return is_data_file_name(name) or is_format_file_name(name) or name in (ITEMS_FILENAME, AUDIT_FILENAME)
