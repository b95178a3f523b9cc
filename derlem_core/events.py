"""Progress events. The library never prints: it passes these to a listener."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Step:
    """Progress within a stage, such as the batches of one epoch."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Epoch:
    """A finished epoch. Losses are means per prediction, and `best` means best so far."""

    number: int
    train_loss: float
    validation_loss: float
    best: bool
    seconds: float
    tokens_per_second: float
    scores: dict[str, float]


Event = Note | Step | Epoch
Listener = Callable[[Event], None]


def ignore_event(event: Event) -> None:
    """The listener of callers that want no progress."""
