import re
from pathlib import Path

import pytest

from derlem_core.counts import format_count

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("count", "forms", "expected"),
    [
        (0, ["item"], "0 items"),
        (1, ["item"], "1 item"),
        (1001, ["other change"], "1,001 other changes"),
        (1, ["review is", "reviews are"], "1 review is"),
        (2, ["entry", "entries"], "2 entries"),
    ],
)
def test_the_form_agrees_with_the_count(count, forms, expected):
    assert format_count(count, *forms) == expected


@pytest.mark.parametrize("package", ["cleaning", "crawler", "db", "derlem"])
def test_no_message_has_a_fixed_plural_after_a_count(package):
    fixed_plural = re.compile(
        r"([a-z)\]]:,\}|format_count \}\}) (\w+ )?(reviews|items|pages|changes|hosts)\b|[a-z]\(s\)"
    )
    paths = [path for suffix in ("py", "html", "jinja") for path in (ROOT / package).rglob(f"*.{suffix}")]
    assert [line for path in paths for line in path.read_text().splitlines() if fixed_plural.search(line)] == []
