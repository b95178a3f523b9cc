"""`derlem annotate` and `derlem topics`, and the `Project` methods behind them, with a fake encoder."""

import csv
import json

import polars as pl
import pytest

from derlem import open_project
from tests.training.topics.fakes import FakeEncoder, generate_reviews

NAMES = ["battery", "delivery", "screen"]
TOPIC_OPTIONS = [option for name in NAMES for option in ("--topic", name)]
REVIEWS = generate_reviews(120)
EXPECTED = {f"r{index}": topics for index, (_, topics) in enumerate(REVIEWS)}
ROWS = [
    {
        "id": f"r{index}",
        "item": f"phone{index % 2}",
        "user": f"user{index % 12}",
        "rating": 2 if "negative" in topics.values() else 5,
        "rating_max": 5,
        "date": f"2026-{index % 3 + 1:02}-15",
        "text": text,
        "version": f"v{index % 4}",
    }
    for index, (text, topics) in enumerate(REVIEWS)
]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def parse_topics(output):
    return {row["id"]: row["topics"] for row in map(json.loads, output.splitlines())}


def drop_nulls(topics):
    return {name: sentiment for name, sentiment in topics.items() if sentiment}


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    fake = FakeEncoder()
    monkeypatch.setattr("derlem.api.annotation.PretrainedEncoder", lambda name: fake)
    monkeypatch.setattr("derlem.api.annotation._BATCH_SIZE", 50)
    return fake


@pytest.fixture
def file(tmp_path):
    return write_lines(tmp_path / "reviews.jsonl", ROWS)


@pytest.fixture
def source(derlem, file):
    derlem("import", file, "--source", "shop", "--lang", "en", "--rating-max", 5)
    return "shop"


@pytest.fixture
def dataset(source):
    with open_project() as project:
        return project.export_dataset("v2.0", source, formats=["csv", "jsonl"])


def test_a_file_and_a_source_give_the_same_ids_and_topics(derlem, file, source):
    for arguments in ([file], ["--source", source], ["--source", file]):
        assert parse_topics(derlem("annotate", *arguments, *TOPIC_OPTIONS, "--json").stdout) == EXPECTED


def test_a_file_needs_only_texts_and_no_database(tmp_path, home):
    path = write_lines(tmp_path / "texts.jsonl", [{"text": text, "topics": {"old": "neutral"}} for text, _ in REVIEWS])
    rows = list(open_project().iter_annotations(path, topics=NAMES))
    assert [(row["id"], row["topics"]) for row in rows] == [
        (str(n), topics) for n, (_, topics) in enumerate(REVIEWS, 1)
    ]
    assert not (home / "postgres").exists()


def test_ids_that_number_the_rows_are_kept(tmp_path):
    rows = [{"id": index, "text": text, "topics": topics} for index, (text, topics) in enumerate(REVIEWS)]
    annotated = list(open_project().iter_annotations(write_lines(tmp_path / "texts.jsonl", rows), topics=NAMES))
    assert [row["id"] for row in annotated] == [str(row["id"]) for row in rows]
    assert not any("extra" in row for row in annotated)


def test_a_bad_row_is_reported_once_and_shifts_no_id(derlem, tmp_path):
    path = tmp_path / "texts.jsonl"
    path.write_text('{"text": "The screen is great"}\n{"text": \n{"text": "The <b>screen</b> is bad"}\n')
    result = derlem("annotate", path, "--topic", "screen")
    assert parse_topics(result.stdout) == {"1": {"screen": "positive"}, "3": {"screen": "negative"}}
    assert result.stderr.count("line 2") == 1


def test_a_second_run_computes_nothing(file, tmp_path, encoder):
    project = open_project()
    assert project.write_annotations(file, topics=NAMES, out=tmp_path / "first.jsonl").computed == len(ROWS)
    encoder.encoded_texts.clear()
    assert project.write_annotations(file, topics=NAMES, out=tmp_path / "second.jsonl").computed == 0
    assert encoder.encoded_texts == []
    assert (tmp_path / "first.jsonl").read_text() == (tmp_path / "second.jsonl").read_text()


def test_parquet_equals_the_frame(file, tmp_path):
    project = open_project()
    frame = project.annotate_reviews(file, topics=NAMES)
    assert {review_id: drop_nulls(topics) for review_id, topics in frame.select("id", "topics").rows()} == EXPECTED
    assert pl.read_parquet(project.write_annotations(file, topics=NAMES, out=tmp_path / "a.parquet").path).equals(frame)


def test_csv_has_json_topics_and_no_formulas(derlem, tmp_path):
    path = write_lines(tmp_path / "reviews.jsonl", [*ROWS, ROWS[0] | {"id": "formula", "text": "=1+1"}])
    derlem("annotate", path, *TOPIC_OPTIONS, "--out", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert {row["id"]: json.loads(row["topics"]) for row in rows} == EXPECTED | {"formula": {}}
    assert rows[-1]["text"] == "'=1+1"


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_every_output_can_be_read_back_as_examples(derlem, file, tmp_path, suffix):
    examples = tmp_path / f"examples.{suffix}"
    derlem("annotate", file, *TOPIC_OPTIONS, "--out", examples)
    assert parse_topics(derlem("annotate", file, "--examples", examples).stdout) == EXPECTED


def test_corrections_override_the_model(derlem, file, tmp_path):
    examples = write_lines(tmp_path / "examples.jsonl", [{"text": ROWS[0]["text"], "topics": {"SCREEN": "mixed"}}])
    result = derlem("annotate", file, *TOPIC_OPTIONS, "--examples", examples)
    assert parse_topics(result.stdout)["r0"] == {"screen": "neutral"}
    assert "has no example of these topics" in result.stderr


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        ({}, "has a topic"),
        ({"screen": "great"}, "must be positive, negative or neutral"),
        ("screen: good", "must be such as"),
        ({"food": "positive"}, "none of the given topics; it has food"),
    ],
)
def test_invalid_examples_are_refused(derlem, file, tmp_path, encoder, topics, expected):
    examples = write_lines(tmp_path / "examples.jsonl", [{"text": "The screen is great", "topics": topics}])
    assert expected in derlem("annotate", file, *TOPIC_OPTIONS, "--examples", examples, check=False).stderr
    assert encoder.encoded_texts == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("annotate", "give --source NAME, an export or a file"),
        ("annotate absent.csv", "no file 'absent.csv'"),
        ("annotate --source absent", "absent"),
        ("annotate reviews.jsonl --source shop", "not both"),
        ("annotate reviews.jsonl --out reviews.jsonl", "--force"),
        ("annotate reviews.jsonl --out out.xlsx", "must end with"),
        ("annotate reviews.jsonl --out absent/out.csv", "no directory"),
        ("annotate reviews.jsonl --copy", "--copy needs an export"),
        ("annotate reviews.jsonl --rating-model absent", "absent"),
        ("topics reviews.jsonl --html reviews.jsonl", "must end with .html"),
        ("topics reviews.jsonl --count 0", "count"),
    ],
)
def test_a_wrong_option_fails_before_any_work(derlem, file, encoder, monkeypatch, command, expected):
    monkeypatch.chdir(file.parent)
    result = derlem(*command.split(), check=False)
    assert (result.returncode, result.stdout, encoder.encoded_texts) == (1, "", [])
    assert expected in result.stderr


def test_the_copy_of_an_export_has_model_labelled_columns(derlem, dataset):
    import mlcroissant

    with open_project() as project:
        run = project.train_rating_model(dataset, config="logistic")
        copy = project.annotate_dataset("v2.0", topics=NAMES, rating_model=run)
        assert project.open_dataset("v2.0").name == dataset.name
        assert all(verification.ok for verification in project.verify_datasets(dataset, copy))
    topics_by_text = dict(REVIEWS)
    for split, rows in copy.load_splits().items():
        assert list(rows["review_id"]) == list(dataset.load_splits()[split]["review_id"])
        assert list(map(drop_nulls, rows["topics"])) == [topics_by_text[text] for text in rows["original_text"]]
        assert list(rows["predicted_rating"]) == [
            row.predicted_rating for row in run.predict_ratings(rows["original_text"])
        ]
    card = (copy.path / "README.md").read_text()
    assert "| `topics` | Model-labelled" in card
    assert "| `predicted_rating` | Model-labelled" in card
    assert set(json.loads(pl.read_csv(copy.path / "csv" / "train.csv")["topics"][0])) == set(NAMES)
    record = next(iter(mlcroissant.Dataset(copy.path / "croissant.json").records("train")))
    assert record["train/predicted_rating"] == pytest.approx(copy.load_splits()["train"][0]["predicted_rating"])
    assert "annotated already" in derlem("annotate", copy.path, "--copy", check=False).stderr
    assert (
        "the export itself"
        in derlem("annotate", "v2.0", "--copy", "--out", dataset.path, "--force", check=False).stderr
    )


def test_an_erasure_reaches_the_cache_and_the_copy(derlem, dataset, home, tmp_path):
    derlem("annotate", "v2.0", *TOPIC_OPTIONS, "--copy", "--out", tmp_path / "copy")
    assert (home / "cache" / "topics.sqlite").exists()
    with open_project() as project:
        erased_count = project.erase_author("shop", "user0").reviews
        copy = project.open_dataset(tmp_path / "copy")
    assert list(home.rglob("topics.sqlite*")) == []
    assert copy.reviews == dataset.reviews - erased_count < dataset.reviews
    assert "topics" in copy.load_splits()["train"].column_names
    assert "Model-labelled" in (copy.path / "README.md").read_text()


def test_topics_are_proposed_and_summarized(derlem, source):
    report = json.loads(derlem("topics", "--source", source, "--count", 3, "--by", "version", "--json").stdout)
    assert (report["proposed"], report["reviews"]) == (True, len(ROWS))
    assert {topic["name"] for topic in report["topics"]} == set(NAMES)
    for topic in report["topics"]:
        rows = [row for row in ROWS if topic["name"] in EXPECTED[row["id"]]]
        assert topic["share"] == pytest.approx(len(rows) / len(ROWS), abs=1e-4)
        assert topic["mean_rating"] == pytest.approx(sum(row["rating"] for row in rows) / len(rows), abs=1e-3)
        assert [month["month"] for month in topic["months"]] == ["2026-01", "2026-02", "2026-03"]
        assert {EXPECTED[quote["review_id"]][topic["name"]] == quote["sentiment"] for quote in topic["quotes"]} == {
            True
        }
    assert [(group["name"], group["reviews"]) for group in report["groups"]] == [(f"v{n}", 30) for n in range(4)]
    assert (
        "--by takes item, rating, year, version"
        in derlem("topics", "--source", source, "--by", "os", check=False).stderr
    )


def test_reports_keep_scraped_text_as_text(derlem, tmp_path):
    hostile = {"id": "<i>", "item": "<u>", "text": "The camera &lt;script&gt; is bad \x1b[2J for a@example.com"}
    path = write_lines(tmp_path / "reviews.jsonl", [*ROWS, ROWS[0] | hostile])
    output = derlem(
        "topics", path, *TOPIC_OPTIONS, "--topic", "camera", "--by", "item", "--html", tmp_path / "r.html"
    ).stdout
    page = (tmp_path / "r.html").read_text()
    assert "The camera <script> is bad" in output
    assert "\x1b" not in output
    assert "The camera &lt;script&gt; is bad" in page
    assert [text for text in ("<script", "<i>", "<u>", "a@example") if text in page] == []
    assert page.count("<svg") > len(NAMES)
