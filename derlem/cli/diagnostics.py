"""Commands that check and complete the installation."""

from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import JsonFlag
from derlem.cli.output import print_json
from derlem.errors import USER_ERRORS, describe_error
from derlem.terminal import print_result
from derlem_core.errors import DerlemError

app = typer.Typer()


@app.command("doctor")
def check_installation(
    install: Annotated[
        bool, typer.Option("--install", help="First install Postgres and Chromium, if they are missing.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check Python, Postgres, the browser, torch's device and the disk, and give the remedy for each problem."""
    project = open_project()
    errors = []
    if install:
        try:
            project.install_programs()
        except USER_ERRORS as error:
            errors.append(describe_error(error))
    results = project.check_installation()
    if as_json:
        print_json(results.to_dicts())
    else:
        for result in results:
            print_result(f"{result.check:<10}{result.status:<9}{result.found}")
            if result.remedy:
                print_result(f"{'':<19}{result.remedy}")
    errors += [f"the {result.check} check failed" for result in results if result.status == "error"]
    if errors:
        raise DerlemError("; ".join(errors))


@app.command("browser")
def ensure_browser() -> None:
    """Find Chromium, for pages that need JavaScript, or install one. Prints its path."""
    print_result(open_project().ensure_browser())
