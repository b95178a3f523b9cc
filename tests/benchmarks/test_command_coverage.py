"""The benchmark of commands covers the command line and the Python API. Nothing is timed here."""

import inspect
import re

from benchmarks.commands.catalog import OPERATIONS
from benchmarks.commands.coverage import list_coverage_problems
from benchmarks.commands.measurement import Measurement
from benchmarks.commands.operation import Operation
from benchmarks.commands.report import format_report
from benchmarks.commands.workspace import Workspace


def test_every_command_and_method_is_timed_or_skipped():
    assert list_coverage_problems(OPERATIONS) == []


def test_missing_and_unknown_names_are_reported():
    operations = [operation for operation in OPERATIONS if operation.command_name != "sites"]

    assert list_coverage_problems([*operations, Operation("exports rename {dataset}")]) == [
        "Project.list_sites is neither timed nor in SKIP_REASONS",
        "sites is neither timed nor in SKIP_REASONS",
        "exports rename is not a command or a public method",
    ]


def test_operations_have_distinct_labels_and_name_only_attributes_of_the_workspace():
    names = {name for operation in OPERATIONS for name in re.findall(r"\{(\w+)", operation.command)}
    names |= {
        name for operation in OPERATIONS if operation.call for name in inspect.signature(operation.call).parameters
    }

    assert names - set(dir(Workspace)) == {"project", "item", "texts"}  # its constructor sets these
    assert len({operation.label for operation in OPERATIONS}) == len(OPERATIONS)


def test_the_report_lists_quick_methods_below_the_table():
    quick = Measurement(0.01, 0.02)
    report = format_report(
        {
            "`jobs list`": {"Command, large": Measurement(1.26, 0.5), "Method, small": quick},
            "`get_job`": {"Method, small": quick},
        }
    )

    assert report.splitlines()[2:5] == [
        "| `jobs list` |  | 1.3 / 0.50 | 0.01 / 0.02 |  |",
        "",
        "Under 0.05 s: `get_job`.",
    ]
