"""Prints the scores of a run, or of a comparison."""

import shlex
from typing import TYPE_CHECKING

from derlem.cli.output import print_json
from derlem.cli.table_formats import TableFormat, print_tables
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

if TYPE_CHECKING:
    from derlem.api.evaluation import Comparison
    from derlem.api.run import Run


def print_scores(run: "Run", *, as_json: bool = False, table_format: TableFormat = TableFormat.text) -> None:
    metrics = run.metrics
    if as_json:
        print_json({"run": run.name, "path": run.path, **metrics})
        return
    print_line = print_result if table_format is TableFormat.text else print_note
    print_line(f"Scores on {format_count(metrics['test_reviews'], 'test review')} of {metrics['export']}")
    if unscored_count := metrics.get("unscored_test_reviews"):
        print_line(
            f"They are a random sample: the time limit left {unscored_count:,} unscored. "
            f"To score all: derlem evaluate {shlex.quote(str(run.path))} --set minutes=0"
        )
    if metrics["synthetic"]:
        print_line("These reviews are synthetic, so the scores say nothing about real ones.")
    print_tables(run.format_score_tables(), table_format)
    print_line(f"Run: {run.path}")


def print_comparison(comparison: "Comparison", *, as_json: bool, table_format: TableFormat) -> None:
    print_note(comparison.caption)
    if as_json:
        print_json(comparison)
    else:
        print_tables(comparison.format_tables(), table_format)
