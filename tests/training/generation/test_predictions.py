"""`derlem score`, and the formats of score tables."""

import csv
import json

import pytest
from typer.testing import CliRunner

from cleaning import recipe
from derlem.cli import app
from derlem.cli.table_formats import TableFormat, format_table
from training.errors import TrainingError
from training.exports import open_export


def run_score(*arguments):
    return CliRunner().invoke(app, ["score", *map(str, arguments)], catch_exceptions=False).stdout


def read_scores(*arguments):
    return [json.loads(line) for line in run_score(*arguments, "--json").splitlines()]


def write_json_lines(path, texts_by_id):
    path.write_text("".join(json.dumps({"review_id": key, "generated": text}) + "\n" for key, text in texts_by_id))
    return path


@pytest.fixture(scope="module")
def cleaned_export(make_export):
    def replace_mask(row):
        return row | {"text": row["text"].replace("<email>", "iş")}

    return make_export(replace_mask, sizes=(50, 5, 20), recipe=recipe.load("v2.2").resolve("tr"))


@pytest.fixture(scope="module")
def raw_references(cleaned_export):
    """The test reviews as raw text, with HTML and untokenized punctuation."""
    test = open_export(cleaned_export).read_split("test")
    return [(row.review_id, f"<b>M{row.text[1:]}</b>".replace(" ' ", "'").replace(" .", ".")) for row in test]


def test_a_run_gets_the_scores_that_it_recorded(phrase_run, export):
    for result in read_scores(export, phrase_run.path, phrase_run.path / "test.jsonl"):
        for key in ("bleu1", "bleu4", "bleu4_interval", "chrf", "copies", "naturalness"):
            assert result[key] == phrase_run.metrics[key]


def test_raw_text_is_cleaned_and_each_file_is_tested_against_the_first(cleaned_export, raw_references, tmp_path):
    shuffled = write_json_lines(tmp_path / "shuffled.jsonl", reversed(raw_references))
    with_bom_and_crlf = tmp_path / "notepad.txt"
    constant = tmp_path / "constant.txt"
    with_bom_and_crlf.write_text("".join(f"{text}\r\n" for _, text in raw_references) + "\r\n", "utf-8-sig", newline="")
    constant.write_text("Güzel bir film.\n\n" * 10)
    results = read_scores(cleaned_export, shuffled, with_bom_and_crlf, constant)
    assert [(result["bleu4"], result["p_value"]) for result in results] == [(100, None), (100, 1), (0, 0.001)]
    rows = list(csv.DictReader(run_score(cleaned_export, shuffled, constant, "--format", "csv").splitlines()))
    assert [(row["BLEU-4"], row["p (BLEU-4)"]) for row in rows] == [("100.00", ""), ("0.00", "0.001")]


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda rows: rows[2:], "2 missing, such as 'test0', 'test1'"),
        (lambda rows: [*rows, ("train0", "iyi")], "1 unknown to the test split, such as 'train0'"),
        (lambda rows: [*rows, rows[0]], "line 21, repeats the review_id 'test0'"),
        (lambda rows: [("test0", None), *rows[1:]], "line 1, has no string under the key 'generated'"),
    ],
)
def test_predictions_that_dont_match_the_test_split_are_refused(
    cleaned_export, raw_references, tmp_path, transform, message
):
    with pytest.raises(TrainingError, match=message):
        run_score(cleaned_export, write_json_lines(tmp_path / "p.jsonl", transform(raw_references)))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"iyi\n" * 19, "19 lines"), (b"iyi\n" * 21, "21 lines"), (b"g\xfczel\n" * 20, "not UTF-8"), (b'{"a\n', "line 1")],
)
def test_an_unusable_file_is_refused_with_its_cause(cleaned_export, tmp_path, content, message):
    (tmp_path / "p.txt").write_bytes(content)
    with pytest.raises(TrainingError, match=message):
        run_score(cleaned_export, tmp_path / "p.txt")


def test_names_stay_text_in_every_format():
    rows = [{"Texts": "=a|b_c & <unk>", "Distinct %": "1.50 ±0.10"}]
    assert format_table(rows, TableFormat.csv) == "Texts,Distinct %,Distinct % +/-\n'=a|b_c & <unk>,1.50,0.10"
    assert r"| =a\|b\_c \& \<unk\> | 1.50 ±0.10" in format_table(rows, TableFormat.markdown)
    latex = format_table(rows, TableFormat.latex)
    assert r"Distinct \%" in latex
    assert r"b\_c \& \ensuremath{<}unk\ensuremath{>} & 1.50 $\pm$0.10" in latex
