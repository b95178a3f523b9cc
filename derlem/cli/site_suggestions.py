"""The command that suggests a site definition."""

from pathlib import Path
from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import LanguageOption
from derlem.terminal import print_note
from derlem_core.errors import DerlemError


def suggest_site(
    page: Annotated[str, typer.Argument(metavar="FILE|URL", help="A page that shows several reviews.")],
    url: Annotated[str | None, typer.Option(help="A saved page's address.")] = None,
    lang: LanguageOption = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new .toml file to write.")] = None,
) -> None:
    """Infer a site's selectors from one page, and print them as a definition to edit."""
    if output and output.exists():
        raise DerlemError(f"{output} exists and may hold your edits: remove it, or give another --output")
    definition = open_project().suggest_site(page, url=url, lang=lang)
    if not output:
        typer.echo(definition, nl=False)
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(definition, encoding="utf-8")
    print_note(f"wrote {output}; try it with `derlem extract {page} --site {output}`")
