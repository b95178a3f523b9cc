"""Removes a user's reviews from a run's files. The weights are unchanged, so the caller reports the run."""

import re
from collections.abc import Set

from training.runs import ATTRIBUTES, METRICS, QUOTES, REPORT, TEST, TRAIN, Run

# The report escapes every text, so only the template itself can close a row.
_SAMPLE_ROW_PATTERN = re.compile(r'<tr data-review="(\w+)".*?</tr>\n?', re.DOTALL)
_ERASED_USER = "(erased)"


def contains_user(run: Run, user: str) -> bool:
    return (run.path / ATTRIBUTES).is_file() and user in run.read_json(ATTRIBUTES)["users"]


def erase_from_run(run: Run, review_ids: Set[str], user: str) -> int:
    """Returns the number of reviews removed. The recorded scores stay, with a count of the erased test reviews."""
    if contains_user(run, user):
        attributes = run.read_json(ATTRIBUTES)
        attributes["users"] = [_ERASED_USER if name == user else name for name in attributes["users"]]
        run.write_json(ATTRIBUTES, attributes)
    _remove_report_samples(run, review_ids)
    test_count = _remove_rows(run, TEST, review_ids, user)
    if test_count and run.finished:
        metrics = run.metrics
        metrics["erased_test_reviews"] = metrics.get("erased_test_reviews", 0) + test_count
        run.write_json(METRICS, metrics)
    _remove_rows(run, QUOTES, review_ids, user)
    train_count = _remove_rows(run, TRAIN, review_ids, user)
    return test_count + train_count


def _remove_report_samples(run: Run, review_ids: Set[str]) -> None:
    if not (run.path / REPORT).is_file():
        return
    html = (run.path / REPORT).read_text(encoding="utf-8")
    redacted_html = _SAMPLE_ROW_PATTERN.sub(lambda match: "" if match[1] in review_ids else match[0], html)
    if redacted_html != html:
        run.write_file(REPORT, redacted_html)


def _remove_rows(run: Run, filename: str, review_ids: Set[str], user: str) -> int:
    """Returns the number of rows removed from the JSON Lines file `filename`."""
    rows = run.read_json_lines(filename) if (run.path / filename).is_file() else []
    remaining_rows = [row for row in rows if row.get("review_id") not in review_ids and row.get("user") != user]
    if len(remaining_rows) < len(rows):
        run.write_json_lines(filename, remaining_rows)
    return len(rows) - len(remaining_rows)
