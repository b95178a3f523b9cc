"""Renders the Jinja templates of an export's documents, with filters that escape YAML and Markdown."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from derlem_core.counts import format_count

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def render_template(template_name: str, variables: Mapping[str, Any]) -> str:
    return _load_template(template_name).render(variables)


@cache  # compiling the templates takes longer than the rest of a small export
def _load_template(template_name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=".html" in template_name,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "format_count": format_count,
        "yaml": _quote_yaml,
        "markdown": _escape_markdown,
        "code": _escape_table_code,
    }
    return environment.get_template(template_name)


def _quote_yaml(text: str) -> str:
    printable_text = "".join(character if character.isprintable() else " " for character in text)
    return json.dumps(printable_text, ensure_ascii=False)


def _escape_table_code(text: str) -> str:
    """For a code span in a table's cell. Nothing can escape a backtick there."""
    return " ".join(text.split()).replace("`", "'").replace("|", r"\|")


def _escape_markdown(text: str) -> str:
    single_line = " ".join(text.split())
    return re.sub(r"([\\`*\[\]<>|#&]|(?<!\w)_)", r"\\\1", single_line)
