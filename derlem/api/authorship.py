"""Finds one author's reviews in the exports and runs of every source that has had a given name."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cleaning import pseudonyms
from cleaning.erasure import find_exported_reviews, find_reviews_of_other_users
from derlem_core.manifest import read_manifest
from training import runs


class AuthoredReviews:
    """Review ids by origin, which distinguishes a source from a removed one of the same name.

    Two such sources may give one id to different people's reviews, as when both are numbered by row.
    """

    def __init__(self, key: bytes, source_name: str, user: str) -> None:
        """`user` is the author's pseudonym."""
        self._key = key
        self._source_name = source_name
        self.user = user
        self._ids_by_known_origin: dict[str, set[str]] = defaultdict(set)
        self._all_ids: set[str] = set()

    @property
    def count(self) -> int:
        return len(self._all_ids)

    def add_source(self, source_id: int, review_keys: Iterable[tuple[str, int]]) -> None:
        """`review_keys` has the key and twin of all the author's reviews in that source."""
        review_ids = {
            pseudonyms.compute_review_id(self._key, self._source_name, *review_key) for review_key in review_keys
        }
        self._ids_by_known_origin[pseudonyms.compute_source_fingerprint(self._key, source_id)] |= review_ids
        self._all_ids |= review_ids

    def add_export(self, path: Path) -> bool:
        """Adds the reviews under the author's pseudonym. False if the export may have others under only a name."""
        review_ids = self._find_by_pseudonym(path)
        self._all_ids |= review_ids
        return bool(review_ids) or self._read_export_origin(path) in self._ids_by_known_origin

    def find_in_export(self, path: Path) -> set[str]:
        review_ids = self._ids_by_known_origin.get(self._read_export_origin(path))
        if review_ids is None:
            review_ids = self._all_ids - find_reviews_of_other_users(path, self._all_ids, self.user)
        return review_ids | self._find_by_pseudonym(path)

    def find_in_run(self, run: runs.Run) -> set[str]:
        rows = [
            row for name in (runs.TRAIN, runs.TEST) if (run.path / name).is_file() for row in run.read_json_lines(name)
        ]
        users = {row["review_id"]: row["user"] for row in rows if row.get("review_id") and row.get("user")}
        review_ids = self._ids_by_known_origin.get(self._get_origin(run.info.export.sources))
        if review_ids is None:
            review_ids = self._all_ids - users.keys()
        return review_ids | {review_id for review_id, user in users.items() if user == self.user}

    def _find_by_pseudonym(self, path: Path) -> set[str]:
        return {
            review_id
            for review_ids in find_exported_reviews(path, set(), self.user).values()
            for review_id in review_ids
        }

    def _read_export_origin(self, path: Path) -> str:
        return self._get_origin(read_manifest(path).to_dict()["sources"])

    def _get_origin(self, sources: list[dict[str, str]]) -> str:
        return next(source.get("origin", "") for source in sources if source["name"] == self._source_name)
