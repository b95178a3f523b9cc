"""The manual's links and shell commands: all commands are parsed, and the marked blocks are run."""

import os
import re
import shlex
import subprocess
import sys
from itertools import dropwhile
from pathlib import Path

import pytest
import typer.main
import xlsxwriter

from db import review_writer, sources
from db.records import Review
from derlem.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = [
    pytest.param(block.splitlines(), id=f"{page.stem}-{index}")
    for page in PAGES
    for index, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
]
TESTED_BLOCK = re.compile(r"<!-- tested -->\n```sh\n(.*?)```", re.S)
PAGES_THAT_NEED_REVIEWS = ("datasets", "service", "store")


def find_usage_error(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        name, *arguments = arguments or [""]
        if name not in command.commands:
            return f"no command {name!r}"
        command = command.commands[name]
    try:
        command.make_context("derlem", arguments)
    except Exception as error:  # typer doesn't export the base class of its usage errors
        return str(error) or repr(error)
    return None


@pytest.mark.parametrize("lines", BLOCKS)
def test_every_command_parses(lines, monkeypatch):
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    for line in lines:
        words = shlex.split(re.sub(r" (&|> \S+)(?= |$)", "", line.rpartition("| ")[2]), comments=True)
        words = list(dropwhile(lambda word: "=" in word, words))
        if words[:1] == ["make"]:
            command = [
                "make",
                "--dry-run",
                "--no-print-directory",
                "--assume-old=setup",
                "--assume-old=.uv/bin/uv",
                *words[1:],
            ]
            words = shlex.split(subprocess.check_output(command, cwd=ROOT, text=True))
        if words and Path(words[0]).name == "derlem":
            assert find_usage_error(words[1:]) is None, line


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("crwal shop", "no command 'crwal'"),
        ("exports", "no command ''"),
        ("export v2.2 --sorce shop", "No such option"),
        ("crawl shop --delay soon", "valid number"),
        ("import reviews.csv", "source"),
        ("exports list extra", "unexpected extra argument"),
    ],
)
def test_a_wrong_command_does_not_parse(command, expected):
    assert expected in find_usage_error(command.split())


def list_anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *PAGES[1:]], ids=lambda page: page.stem)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


@pytest.fixture
def store_reviews(conn, practice):
    """Fills the store with the source that most pages assume."""

    def add():
        source = sources.ensure_source(conn, "beyazperde", language="tr", rating_max=5)
        for film in practice.films:
            records = [
                Review(item=film.title, text=card.text, rating=card.rating, rating_max=5, url=practice.url)
                for card in film.cards
            ]
            review_writer.store_records(conn, source, records)

    return add


@pytest.fixture
def working_directory(practice, tmp_path):
    """A directory with the files that the pages name."""
    (tmp_path / "shop.toml").write_text(f'extends = "beyazperde"\nbase_url = "{practice.url}"\n')
    (tmp_path / "mine.toml").write_text(
        re.search(r"```toml\n(.*?)```", (ROOT / "docs/datasets.md").read_text(), re.S)[1]
    )
    (tmp_path / "our-typos.tsv").write_text("flim\tfilm\n")
    with xlsxwriter.Workbook(tmp_path / "yorumlar.xlsx") as book:
        rows = [[film.title, card.rating, card.text] for film in practice.films for card in film.cards]
        sheet = book.add_worksheet()
        for index, row in enumerate([["Ürün", "Puan", "Yorum"], *rows]):
            sheet.write_row(index, 0, row)
    return tmp_path


@pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.stem) for page in PAGES if TESTED_BLOCK.search(page.read_text())]
)
@pytest.mark.slow
def test_marked_blocks_do_what_the_page_says(page, derlem, start_command, store_reviews, working_directory):
    """In the page's order, since one may use an earlier one's output. No worker runs, so nothing is crawled."""
    if page.stem in PAGES_THAT_NEED_REVIEWS:
        store_reviews()
    commands = [line for block in TESTED_BLOCK.findall(page.read_text()) for line in block.splitlines()]
    if any("localhost:8000" in command for command in commands):
        url = start_command("serve", "--port", 0, "--no-worker").url
        commands = [command.replace("localhost:8000", url) for command in commands]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
    for command in commands:
        result = subprocess.run(
            command, shell=True, cwd=working_directory, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, (command, result.stderr)
        assert command.partition("# → ")[2].partition("\n")[0] in result.stdout, command
