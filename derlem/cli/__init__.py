"""The command line: a thin layer that parses options, calls `derlem.api` and prints.

Each command imports `derlem.api` inside its function, so that `--help` stays fast.
"""

import typer

from derlem.cli import (
    changes,
    crawls,
    datasets,
    demo,
    diagnostics,
    evaluation,
    human_evaluation,
    imports,
    jobs,
    language,
    ratings,
    recommendations,
    reviews,
    runs,
    schedules,
    service,
    sites,
    sources,
    store,
    topics,
    typos,
)
from derlem.process import configure_process, exit_on_user_error, skip_interpreter_teardown

app = typer.Typer(
    help="Turn review sites into versioned datasets and trained models. Start with `derlem demo`.",
    context_settings={"max_content_width": 120},  # at 80, most summaries of commands are truncated
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    demo,
    diagnostics,
    crawls,
    sites,
    imports,
    reviews,
    changes,
    sources,
    store,
    datasets,
    typos,
    topics,
    runs,
    evaluation,
    ratings,
    human_evaluation,
    recommendations,
    language,
    service,
    schedules,
    jobs,
):
    app.add_typer(module.app)


def main() -> None:
    configure_process()
    with skip_interpreter_teardown(), exit_on_user_error():
        app(prog_name="derlem")
