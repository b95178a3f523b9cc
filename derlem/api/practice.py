"""Serves files of reviews as a practice site on loopback, and reloads them when they change."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from crawler.files import Report, read
from derlem.practice import synthetic
from derlem.practice.films import build_films
from derlem.practice.server import serve_site
from derlem.practice.site import PracticeSite
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError


class PracticeServer:
    """Without `files`, it serves synthetic reviews."""

    def __init__(
        self,
        files: Sequence[Path],
        language: str,
        rating_max: float | None,
        scripted_every: int,
        print_note: Callable[[str], None],
    ) -> None:
        self._files = files
        self._language = language
        self._rating_max = rating_max
        self._scripted_every = scripted_every
        self._print_note = print_note
        self._modification_times = self._read_modification_times()
        self._site = self._load_site()

    @contextmanager
    def listen(self, port: int) -> Iterator[str]:
        """Yields the site's URL."""
        with ExitStack() as stack:
            try:
                url = stack.enter_context(serve_site(lambda target: self._site(target), port))
            except OSError as error:
                raise DerlemError(
                    f"port {port} can't be used ({error.strerror}): choose another with --port"
                ) from error
            yield url

    def reload_changed_files(self) -> None:
        modification_times = self._read_modification_times()
        if modification_times == self._modification_times:
            return
        self._modification_times = modification_times
        try:
            self._site = self._load_site()
        except (DerlemError, OSError) as error:
            self._print_note(f"Still serving the earlier reviews: {error}")

    def _read_modification_times(self) -> list[int]:
        return [file.stat().st_mtime_ns for file in self._files if file.exists()]

    def _load_site(self) -> PracticeSite:
        report = Report(on_bad_row=lambda row: self._print_note(f"left out: {row}"))
        records = (
            read(self._files, language=self._language, rating_max=self._rating_max, report=report)
            if self._files
            else synthetic.generate_records()
        )
        site = PracticeSite(build_films(records), scripted_every=self._scripted_every, synthetic=not self._files)
        review_count = sum(len(film.cards) for film in site.films)
        self._print_note(f"Serving {format_count(review_count, 'review')} of {format_count(len(site.films), 'film')}.")
        return site
