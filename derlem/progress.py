"""Displays progress events on stderr: as a bar in a terminal or a notebook, and as lines in a log."""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from derlem.terminal import print_note, replace_controls
from derlem_core.counts import format_count
from derlem_core.events import Epoch, Event, Note, Step

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_INTERVAL_SECONDS = 15
_NOTEBOOK_REFRESH_SECONDS = 0.2
_NOTEBOOK_BAR_WIDTH = 30


@dataclass(frozen=True)
class DetailedStep(Step):
    """A step of a stage that may take days. Where no bar is shown, it is logged periodically."""

    detail: str


def can_show_bar() -> bool:
    return _is_notebook() or sys.stderr.isatty()


def _is_notebook() -> bool:
    return "ipykernel" in sys.modules


class ProgressDisplay:
    """A listener for the events of one operation. A step whose `total` is 0 has an unknown total."""

    def __init__(self) -> None:
        self._bar = _NotebookBar() if _is_notebook() else _TerminalBar() if can_show_bar() else None
        self._last_log_time = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Note():
                self._print_line(event.text)
            case Epoch():
                self._print_line(_format_epoch(event))
            case Step() if self._bar:
                self._bar.update(event)
            case DetailedStep() if time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
                self._last_log_time = time.monotonic()
                print_note(
                    f"{event.stage}: {event.done:,} of {format_count(event.total, 'known page')}, {event.detail}"
                )

    def close(self) -> None:
        if self._bar:
            self._bar.clear()

    def _print_line(self, text: str) -> None:
        if isinstance(self._bar, _NotebookBar):  # rich moves its own bar below the line
            self._bar.clear()
        print_note(text)


def _format_epoch(epoch: Epoch) -> str:
    best = " (best)" if epoch.best else ""
    bleu = f", BLEU-1 {epoch.scores['bleu1']:.1f}" if epoch.scores else ""
    return (
        f"Epoch {epoch.number}: train loss {epoch.train_loss:.3f}, validation loss {epoch.validation_loss:.3f}"
        f"{best}{bleu}, {epoch.seconds:.1f} s, {epoch.tokens_per_second:,.0f} tokens/s"
    )


def _format_label(step: Step) -> str:
    return replace_controls(f"{step.stage}: {step.detail}" if isinstance(step, DetailedStep) else step.stage)


class _TerminalBar:
    def __init__(self) -> None:
        self._progress: Progress | None = None
        self._stage: str | None = None

    def update(self, step: Step) -> None:
        self._progress = self._progress or _start_rich_progress()
        if step.stage != self._stage:  # a new task restarts the estimate of the remaining time
            self._stage = step.stage
            for task_id in self._progress.task_ids:
                self._progress.remove_task(task_id)
            self._progress.add_task("", total=None)
        [task_id] = self._progress.task_ids
        self._progress.update(task_id, description=_format_label(step), completed=step.done, total=step.total or None)

    def clear(self) -> None:
        if self._progress:
            self._progress.stop()


def _start_rich_progress() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    progress.start()
    return progress


class _NotebookBar:
    """Redraws one line with a carriage return. In a notebook, rich's bar requires ipywidgets."""

    def __init__(self) -> None:
        self._line_width = 0
        self._next_refresh_time = 0.0

    def update(self, step: Step) -> None:
        if time.monotonic() < self._next_refresh_time:
            return
        self._next_refresh_time = time.monotonic() + _NOTEBOOK_REFRESH_SECONDS
        line = f"{_format_label(step)} {step.done:,}"
        if step.total:
            filled_width = _NOTEBOOK_BAR_WIDTH * min(step.done, step.total) // step.total
            line += f"/{step.total:,} {'█' * filled_width:░<{_NOTEBOOK_BAR_WIDTH}}"
        print(f"\r{line:<{self._line_width}}", end="", file=sys.stderr, flush=True)
        self._line_width = len(line)

    def clear(self) -> None:
        if self._line_width:
            print(f"\r{'':<{self._line_width}}\r", end="", file=sys.stderr, flush=True)
        self._line_width = 0
        self._next_refresh_time = 0.0
