import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from derlem.cli import app

ROOT = Path(__file__).parents[3]
DOCS = "\n".join(path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")))


def iter_commands(group, prefix="derlem"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iter_commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


COMMANDS = dict(iter_commands(typer.main.get_command(app)))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help_and_docs(name):
    command = COMMANDS[name]
    assert command.help
    assert name in DOCS
    for parameter in command.params:
        assert parameter.help, parameter.name
        assert not parameter.opts[0].startswith("--") or parameter.opts[0] in DOCS, parameter.opts


def test_the_docs_link_only_to_files_that_exist():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_help_loads_no_heavy_library():
    code = "import sys, derlem.cli; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert not {"polars", "psycopg", "pydantic", "scrapy", "torch"} & set(module_names)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("export v9", "no recipe 'v9'"),
        ("export v2.2", "crawl or import one first"),
        ("crawl nowhere", "there is no site 'nowhere'"),
        ("import absent.csv --source s --lang tr", "no such file"),
        ("train v2.2", "make one with `derlem export`"),
        ("erase --source s --author a --yes", "there is no source 's'"),
        ("db backup absent/derlem.zip", "there is no directory absent"),
        ("extract \x1b[2J.html --url https://a.example/", "error:  [2J.html"),  # it would clear the screen
        ("extract absent.html --url https://a.example/", "No such file"),
    ],
)
def test_a_failure_is_one_line(derlem, arguments, cause):
    result = derlem(*arguments.split(), check=False)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("name", "value"), [("STALL_SECONDS", "soon"), ("STALL_SECONDS", "inf"), ("WEBHOOK_URL", "a.example/key")]
)
def test_a_bad_setting_is_named_and_not_quoted(derlem, monkeypatch, name, value):
    monkeypatch.setenv(f"DERLEM_{name}", value)
    [line] = derlem("worker", check=False).stderr.splitlines()
    assert (line.startswith(f"error: DERLEM_{name}"), "a.example" in line) == (True, False)


def test_a_file_goes_from_import_to_a_verified_export(derlem, tmp_path):
    rows = "".join(f"u{n};Kuyu;4,5;Yorum {n} cok iyi\n" for n in range(30))
    (tmp_path / "yorumlar.csv").write_text(f"Kullanıcı;Film;Puan;Yorum\n{rows}", encoding="cp1254")
    options = ["--source", "ş", "--lang", "tr", "--rating-max", 5]
    result = derlem("import", tmp_path / "yorumlar.csv", *options, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.stdout.startswith("ş: 30 new")
    names = [json.loads(derlem("export", version, "--json").stdout)["name"] for version in ("v2.0", "v2.2")]
    [change] = json.loads(derlem("diff", "v2.0", "v2.2", "--json").stdout)
    assert (change["cause"], change["reviews"]) == ("typos", 30)
    derlem("exports", "verify")
    derlem("exports", "remove", names[0])
    assert [row["name"] for row in json.loads(derlem("exports", "list", "--json").stdout)] == names[1:]


@pytest.mark.parametrize(
    ("make_arguments", "expected"),
    [
        (["export"], ["export", "v2.2"]),
        (["export", "VERSION=v2.0", "SOURCE=a b"], ["export", "v2.0", "--source", "a", "--source", "b"]),
        (["train", "SOURCE=a", "SET=epochs=1"], ["train", "v2.2", "--source", "a", "--set", "epochs=1"]),
        (["crawl", "URL=http://a.example/?a=1&b='$(x)'`y`"], ["crawl", "http://a.example/?a=1&b='$(x)'`y`"]),
        (["import", "FILE=Makefile L*", "LANG=tr"], ["import", "Makefile", "LICENSE", "--lang", "tr"]),
    ],
)
def test_make_passes_values_unchanged(make_arguments, expected, monkeypatch):
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    command = ["make", "--dry-run", "--no-print-directory", "--assume-old=setup", *make_arguments]
    assert shlex.split(subprocess.check_output(command, cwd=ROOT, text=True))[1:] == expected
