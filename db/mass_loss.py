"""Decides whether so much is missing from a crawl or a snapshot import that a fault is likelier than deletions."""

from dataclasses import dataclass

from db.errors import StoreError
from derlem_core.counts import format_count

_MIN_SUSPICIOUS_REVIEW_LOSS = 5  # an item can plausibly lose fewer reviews than this at once


class MassLossError(StoreError):
    """A snapshot lacks so many of the source's reviews that it is probably incomplete."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}, so nothing was imported: if the source really changed so, repeat it with --accept-changes"
        )


@dataclass(frozen=True)
class ItemLoss:
    key: str
    kept_count: int  # reviews that were current before the snapshot, and are in it
    missing_ids: list[int]


def is_review_loss_suspicious(lost_count: int, kept_count: int) -> bool:
    return lost_count >= _MIN_SUSPICIOUS_REVIEW_LOSS and lost_count > kept_count


def is_item_loss_suspicious(lost_count: int, previous_count: int, explained_count: int) -> bool:
    """`explained_count` is the number of lost items whose removal the source confirms."""
    return lost_count - explained_count > max(1, previous_count // 5) or lost_count > max(1, previous_count // 2)


def check_snapshot_loss(items: list[ItemLoss]) -> None:
    """Raises `MassLossError` on a suspicious loss. `items` has every item that had a current review."""
    missing_count = sum(len(item.missing_ids) for item in items)
    kept_count = sum(item.kept_count for item in items)
    if is_review_loss_suspicious(missing_count, kept_count):
        raise MassLossError(
            f"the files lack {missing_count:,} of the source's {format_count(missing_count + kept_count, 'review')}"
        )
    for item in items:
        lost_count = len(item.missing_ids)
        if is_review_loss_suspicious(lost_count, item.kept_count):
            stored_count = lost_count + item.kept_count
            raise MassLossError(
                f"the files lack {lost_count:,} of the {format_count(stored_count, 'review')} of {item.key[:80]!r}"
            )
    lost_item_count = sum(not item.kept_count for item in items)
    # A snapshot is the user's statement that a missing item was removed.
    if is_item_loss_suspicious(lost_item_count, len(items), explained_count=lost_item_count):
        raise MassLossError(
            f"the files lack every review of {lost_item_count:,} of the source's {format_count(len(items), 'item')}"
        )
