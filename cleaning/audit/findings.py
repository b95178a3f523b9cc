"""Summarizes an audit in sentences, for the card, the report and the command line."""

import datetime as dt
from collections.abc import Iterator

from cleaning.audit.results import Audit, LeakageAudit, ReviewGroup, SelectionAudit, SplitOverlap
from derlem_core.counts import format_count

# A difference is reported only if it is this large, in a group of enough reviews that it is unlikely to be noise.
_MIN_GROUP_REVIEWS = 30
_MIN_SHARE_DIFFERENCE = 0.1
_MIN_DATE_DIFFERENCE = dt.timedelta(days=730)


def list_findings(audit: Audit) -> list[str]:
    findings: list[str] = []
    if audit.selection:
        findings.append(_describe_kept(audit.selection.read, audit.selection.kept))
        for group in audit.selection.dropped:
            if group.reviews >= _MIN_GROUP_REVIEWS and (differences := list(_iter_differences(group, audit.selection))):
                findings.append(
                    f"{group.name} dropped {format_count(group.reviews, 'review')}: {'; '.join(differences)}."
                )
    if audit.leakage:
        findings += _iter_leaks(audit.leakage)
    return findings


def _format_share(count: int, total: int) -> str:
    """One decimal near 0% and 100%, which rounding would otherwise turn into none and all."""
    share = count / total if total else 1
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{min(max(share, 0.001), 0.999):.1%}"


def _describe_kept(read: ReviewGroup, kept: ReviewGroup) -> str:
    users = f", {kept.users:,} of {format_count(read.users, 'user')}" if read.users else ""
    items = f"{kept.items:,} of {format_count(read.items, 'item')}"
    return (
        f"The export kept {_format_share(kept.reviews, read.reviews)} of the reviews, "
        f"{_format_share(kept.tokens, read.tokens)} of the tokens{users} and {items}."
    )


def _iter_differences(group: ReviewGroup, selection: SelectionAudit) -> Iterator[str]:
    read = selection.read
    kept = selection.kept
    if group.tokens > _MIN_SHARE_DIFFERENCE * read.tokens:
        yield f"they hold {_format_share(group.tokens, read.tokens)} of the tokens"
    if group.lost_items > _MIN_SHARE_DIFFERENCE * read.items:
        yield f"{format_count(group.lost_items, 'of their items has', 'of their items have')} no kept review"
    if group.lost_users > _MIN_SHARE_DIFFERENCE * read.users:
        yield f"{format_count(group.lost_users, 'of their users has', 'of their users have')} no kept review"
    if _differ(group.mean_rating, kept.mean_rating, _MIN_SHARE_DIFFERENCE * (selection.rating_max or 0)):
        yield f"their mean rating is {group.mean_rating:.2f}, against {kept.mean_rating:.2f} for those kept"
    if _differ(group.extreme_rating_share, kept.extreme_rating_share, _MIN_SHARE_DIFFERENCE):
        shares = f"{group.extreme_rating_share:.0%} have an extreme rating, against {kept.extreme_rating_share:.0%}"
        yield f"{shares} of those kept"
    if group.median_date and kept.median_date and abs(group.median_date - kept.median_date) >= _MIN_DATE_DIFFERENCE:
        yield f"their median date is {group.median_date}, against {kept.median_date} for those kept"


def _differ(first: float | None, second: float | None, min_difference: float) -> bool:
    return first is not None and second is not None and abs(first - second) >= min_difference


def _iter_leaks(leakage: LeakageAudit) -> Iterator[str]:
    for overlap in leakage.overlaps:
        if overlap.split == "test":
            yield _describe_test_overlap(overlap)
    if leakage.stated_ratings:
        share = _format_share(leakage.stated_ratings, leakage.reviews)
        yield f"{share} of the reviews ({leakage.stated_ratings:,}) state a rating, which the step mask_ratings masks."


def _describe_test_overlap(overlap: SplitOverlap) -> str:
    short = f" ({overlap.short_duplicates:,} of them short)" if overlap.short_duplicates else ""
    similar = "" if overlap.near_duplicates is None else f", {overlap.near_duplicates:,} nearly the same text"
    return (
        f"Of {format_count(overlap.reviews, 'test review')}, {format_count(overlap.duplicates, 'has', 'have')} the "
        f"same text as a review of another split{short}{similar}, "
        f"{overlap.reviews_of_shared_users:,} the same user and {overlap.reviews_of_shared_items:,} the same item."
    )
