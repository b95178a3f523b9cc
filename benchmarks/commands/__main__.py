"""Times every command and every method of the Python API, on reviews to which nothing was tuned.

    python -m benchmarks.commands [--only PATTERN] [--size small|large]

Progress goes to stderr, and a Markdown table of wall / CPU seconds to stdout.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

from benchmarks.commands.catalog import OPERATIONS
from benchmarks.commands.coverage import list_coverage_problems
from benchmarks.commands.dataset_operations import TOPIC_OPERATIONS
from benchmarks.commands.inputs import DIVISORS
from benchmarks.commands.measurement import measure_command, measure_method
from benchmarks.commands.operation import Operation
from benchmarks.commands.report import Measurements, format_measurement, format_report
from benchmarks.commands.workspace import Workspace
from benchmarks.corpus import TEXT_ORIGIN
from tests.hub_server import TOKEN, serve_hub


def fetch_encoder() -> None:
    """The download and the conversion happen once, and are not timed. This process must not import the Hub's client."""
    code = "from training.topics.encoder import PretrainedEncoder; PretrainedEncoder().encode(['review'])"
    subprocess.run([sys.executable, "-c", code], check=True)


def isolate_environment(hub_url: str) -> None:
    """No operation may reach the user's own database, webhook or Hub."""
    assert "huggingface_hub" not in sys.modules, "it reads HF_ENDPOINT when it is imported"
    for name in ("DERLEM_DATABASE_URL", "DERLEM_WEBHOOK_URL", "DERLEM_TOKEN", "HF_HUB_OFFLINE"):
        os.environ.pop(name, None)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    os.environ.update(
        HF_ENDPOINT=hub_url, HF_TOKEN=TOKEN, HF_HUB_DISABLE_XET="1", HF_HUB_DISABLE_TELEMETRY="1", no_proxy="*"
    )


def measure_size(operations: Sequence[Operation], size: str, hub: Any, measurements: Measurements) -> list[str]:
    """Adds to `measurements`. A failure does not stop the run: it returns the labels of those that failed."""
    failed_labels = []
    with ExitStack() as stack:
        workspace = Workspace(Path(stack.enter_context(tempfile.TemporaryDirectory())), size, hub, stack)
        for operation in operations:
            if size == "large" and not operation.has_input:
                continue
            measurers = {"Command": operation.command and measure_command, "Method": operation.call and measure_method}
            for interface, measure in measurers.items():
                if not measure or (operation.is_slow and (interface, size) == ("Method", "large")):
                    continue
                try:
                    measurement = measure(operation, workspace)
                except Exception:
                    traceback.print_exc()
                    failed_labels.append(operation.label)
                    continue
                column = f"{interface}, {size}"
                measurements.setdefault(operation.label, {})[column] = measurement
                print(f"{column:<15}{format_measurement(measurement):>14}  {operation.label}", flush=True)
    return failed_labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression to find in rows' names")
    parser.add_argument("--size", choices=DIVISORS, help="by default, both")
    arguments = parser.parse_known_args()[0]
    if problems := list_coverage_problems(OPERATIONS):
        sys.exit("\n".join(problems))
    if TEXT_ORIGIN != "real":
        print("Skipping the commands: they are timed on the reviews in DERLEM_DATA.")
        return
    operations = [operation for operation in OPERATIONS if re.search(arguments.only, operation.label.replace("`", ""))]
    if not operations:
        parser.error(f"--only {arguments.only!r} matches no operation")
    if any(operation in TOPIC_OPERATIONS for operation in operations):
        fetch_encoder()
    measurements: Measurements = {}
    failed_labels = []
    with serve_hub() as hub, redirect_stdout(sys.stderr):
        isolate_environment(hub.url)
        for size in [arguments.size] if arguments.size else DIVISORS:
            failed_labels += measure_size(operations, size, hub, measurements)
    print(format_report(measurements))
    if failed_labels:
        sys.exit(f"These operations failed: {'; '.join(dict.fromkeys(failed_labels))}")


if __name__ == "__main__":
    main()
