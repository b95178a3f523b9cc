"""A training run, as the API returns it, and inference with its model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table, render_fields, render_rows
from derlem.api.requests import PathOrName, wrap_single_value
from derlem_core.errors import DerlemError
from derlem_core.events import Listener

if TYPE_CHECKING:
    from training import runs
    from training.generation.generator import GeneratedReview
    from training.rating.predictor import Prediction
    from training.recommendation.recommender import Recommendation
    from training.recommendation.text.opinions import Summary

_MAX_LOADED_MODELS = 3


class Run(Result):
    def __init__(self, project: ProjectBase, stored: runs.Run, metrics: dict[str, Any] | None = None) -> None:
        self._project = project
        self._metrics = metrics
        self._stored = stored

    def __repr__(self) -> str:
        return f"Run(kind={self.kind!r}, path={str(self.path)!r}, finished={self.finished})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self._stored.name

    @property
    def path(self) -> Path:
        return self._stored.path

    @property
    def kind(self) -> str:
        return self._stored.info.kind

    @property
    def export_name(self) -> str:
        return self._stored.info.export.name

    @property
    def language(self) -> str:
        return self._stored.info.export.language

    @property
    def rating_max(self) -> float | None:
        return self._stored.info.export.rating_max

    @property
    def finished(self) -> bool:
        return self._stored.finished

    @property
    def is_training(self) -> bool:
        """Whether a process holds the run's lock."""
        from training.runs import is_run_unlocked

        return not is_run_unlocked(self.path)

    @property
    def metrics(self) -> dict[str, Any]:
        """The scores on the test split."""
        if self._metrics is not None:
            return self._metrics
        if not self.finished:
            raise DerlemError(f"{self.name} is unfinished; the command that started it resumes it")
        return self._stored.metrics

    def read_epochs(self) -> Table[dict[str, Any]]:
        """The losses of each finished epoch."""
        from training.runs import EPOCHS

        return Table(self._stored.read_json_lines(EPOCHS) if (self.path / EPOCHS).is_file() else [])

    def to_dict(self) -> dict[str, Any]:
        from training.reporting.summaries import build_summary_record

        return build_summary_record(self._stored)

    def format_summary(self) -> dict[str, Any]:
        """Like `to_dict`, with the main scores formatted in one column."""
        from training.reporting.summaries import build_summary_row

        return build_summary_row(self._stored)

    def format_score_tables(self) -> dict[str, list[dict[str, str]]]:
        """The scores beside the baselines, by title."""
        from training.reporting.summaries import build_score_tables

        return build_score_tables(self._stored, self.metrics)

    def render_curves(self) -> Any:
        """The training curves, as SVG markup."""
        from training.reporting.html_report import render_curves

        return render_curves(self.read_epochs())

    def _repr_html_(self) -> str:
        tables = self.format_score_tables() if self.finished else {}
        summary = render_fields("Run", self.to_dict() | {"path": self.path})
        return summary + "".join(render_rows(title, rows) for title, rows in tables.items())

    def generate_reviews(
        self,
        *,
        rating: float,
        keywords: str | Iterable[str] = (),
        avoid: str | Iterable[str] = (),
        on_event: Listener | None = None,
        **options: Any,
    ) -> Table[GeneratedReview]:
        """Generates reviews. `options` are `user`, `item`, `count`, `alpha`, `confidence`, `seed` and `weigh`."""
        from training.generation.generator import Generator

        with self._use_model(Generator.load) as generator, self._project.report_progress() as default_listener:
            reviews = generator.generate(
                rating=rating,
                keywords=list(wrap_single_value(keywords)),
                avoid=list(wrap_single_value(avoid)),
                on_event=on_event or default_listener,
                **options,
            )
        return Table(reviews)

    def predict_ratings(self, texts: str | Iterable[str]) -> Table[Prediction]:
        """Predicts the rating and the polarity of each text, with a rating model."""
        from training.rating.predictor import Predictor

        with self._use_model(Predictor) as predictor:
            return Table(predictor.predict(list(wrap_single_value(texts))))

    def recommend_items(
        self,
        user: str | None = None,
        *,
        like: str | Iterable[str] = (),
        dislike: str | Iterable[str] = (),
        category: str | None = None,
        count: int = 10,
    ) -> Table[Recommendation]:
        """Recommends items to a known user, or to a new one from the ids or titles in `like` and `dislike`."""
        from training.recommendation.recommender import Recommender

        liked_items = list(wrap_single_value(like))
        disliked_items = list(wrap_single_value(dislike))
        with self._use_model(Recommender) as recommender:
            return Table(
                recommender.recommend(user, like=liked_items, dislike=disliked_items, category=category, count=count)
            )

    def summarize_items(self, item: str | None = None) -> Table[Summary]:
        """The pros and cons of one item or of every item, with a recommender."""
        with self._use_model(_load_summarizer) as recommender:
            return Table(recommender.list_summaries(item))

    def write_study(self, out: PathOrName, *, raters: int = 15, count: int = 48) -> Path:
        """Writes blind sheets for human raters into a new directory. Returns the path of the answer key."""
        from derlem.api.human_evaluation import write_sheets

        return write_sheets(self._stored, Path(out).expanduser(), raters, count)

    @contextmanager
    def _use_model[Model](self, load: Callable[[runs.Run], Model]) -> Iterator[Model]:
        """One thread at a time. The model is reloaded if a file has changed, as after an erasure."""
        modification_time = max((path.stat().st_mtime_ns for path in self.path.glob("[!.]*")), default=None)
        cache = self._project.get_cache("models", _MAX_LOADED_MODELS)
        with cache.lock:
            yield cache.get_or_compute((load, self.path, modification_time), lambda: load(self._stored))


def _load_summarizer(run: runs.Run) -> Any:
    from training.recommendation.recommender import Recommender

    return Recommender(run, warm_up=False)
