"""Writes the archive that test_stored_data.py opens: what release 0.1.0 stores, from synthetic reviews.

It calls that release's code, so run it in an environment that has the release installed:

    python -P tests/release/make_fixture.py tests/release/0.1.0.tar.xz

The archive holds `home/`, `backup.zip`, the imported `reviews.jsonl`, and `expected.json`, which is what the
release's commands printed.
"""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

from derlem.runner import train_run
from training.events import Epoch
from typer.testing import CliRunner

from db import embedded
from db.records import Review
from derlem.cli import app
from derlem.practice import synthetic
from derlem.practice.films import films
from derlem.practice.server import serving
from derlem.practice.site import PracticeSite
from derlem.settings import Settings
from training.generation.config import load_config

SMALL_MODEL = ["hidden_size=12", "word_size=8", "attribute_size=4", "layers=1", "max_tokens=30", "precision=fp32"]
SHORT_TRAINING = ["batch_tokens=400", "learning_rate=0.02", "epochs=4"]
GENERATOR_OVERRIDES = {
    "demo": ["subwords=330"],
    "thesis-8": [],
    "cvae": ["subwords=330", "latent_size=4"],
}
RATING_TEXTS = ["Çok güzel bir film. Herkes izlemeli.", "Hiç beğenmedim. Vaktinize yazık."]


def run_command(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_in_subprocess(*arguments):
    """For crawls, and for `--queue`, which stores `sys.argv` as the job's command."""
    subprocess.run([sys.executable, "-P", "-m", "derlem", *arguments], check=True)


def read_json_lines(*arguments, stdin=None):
    return [json.loads(line) for line in run_command(*arguments, stdin=stdin).splitlines()]


def import_reviews(reviews_file):
    """Two imports, the second with an edit, and an erasure."""
    records = list(synthetic.records(reviews=350, films=12, members=35))
    titles = {record.id: record.title for record in records if not isinstance(record, Review)}
    rows = [
        {"item": review.item, "item_title": titles[review.item], "author": review.author, "date": str(review.date)}
        | {"rating": review.rating, "text": review.text}
        for review in records
        if isinstance(review, Review)
    ]
    edited_row = next(row for row in rows if row["author"] not in (None, "uye0001"))
    for text in (edited_row["text"], "Fikrim değişti, İKİNCİ kez izleyince çok beğendim."):
        edited_row["text"] = text
        reviews_file.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        run_command("import", reviews_file, "--source", "imported", "--lang", "tr", "--rating-max", 5)
    run_command("erase", "--source", "imported", "--author", "uye0001", "--yes")


def crawl_reviews():
    """Two crawls, the second with an edited and a deleted review, and a paused schedule."""
    site_films = films(synthetic.records(reviews=20, films=2, members=20, seed=1))
    with serving(lambda path: PracticeSite(site_films, scripted_every=0, synthetic=True)(path)) as url:
        crawl = ["crawl", "beyazperde", "--base-url", url, "--delay", "0", "--source", "crawled"]
        run_in_subprocess(*crawl)
        site_films[0].cards[0].text = "Fikrim değişti."
        del site_films[0].cards[1]
        run_in_subprocess(*crawl)
    run_command("schedule", "add", "crawled", "--cron", "0 3 * * *", "--timezone", "Europe/Istanbul", "--keep", 2)
    run_command("schedule", "pause", 1)


def train_generators(export_directory):
    runs_directory = Settings().runs
    for name, overrides in GENERATOR_OVERRIDES.items():
        config = load_config(name, [*SMALL_MODEL, *SHORT_TRAINING, *overrides])
        train_run(export_directory, config, runs_directory / name, lambda event: None)

    def interrupt_after_first_epoch(event):
        if isinstance(event, Epoch):
            raise KeyboardInterrupt

    config = load_config("demo", [*SMALL_MODEL, *SHORT_TRAINING, *GENERATOR_OVERRIDES["demo"], "epochs=2"])
    with suppress(KeyboardInterrupt):
        train_run(export_directory, config, runs_directory / "unfinished", interrupt_after_first_epoch)


def build_home(directory):
    settings = Settings()
    import_reviews(directory / "reviews.jsonl")
    crawl_reviews()
    run_command("export", "v2.2", "--source", "imported")
    [export_directory] = settings.exports.glob("v2.2-*")
    run_in_subprocess("export", "v2.1", "--source", "imported", "--queue")
    run_command("recommend", "train", export_directory, "--set", "trees=5", "--out", settings.runs / "recommender")
    run_command("db", "backup", directory / "backup.zip")
    run_command("rating", "train", export_directory, "--out", settings.runs / "rating")
    train_generators(export_directory)
    sources = ("imported", "crawled")
    expected = {
        "export": export_directory.name,
        "reviews": {name: read_json_lines("reviews", "--source", name) for name in sources},
        "history": {name: read_json_lines("reviews", "--source", name, "--history") for name in sources},
        "schedules": json.loads(run_command("schedule", "list", "--json")),
        "scores": {name: json.loads(run_command("evaluate", name, "--json")) for name in GENERATOR_OVERRIDES},
        "rating_texts": RATING_TEXTS,
        "ratings": read_json_lines("rating", "predict", "rating", "--json", stdin="\n".join(RATING_TEXTS)),
        "recommendations": read_json_lines("recommend", "for", "recommender", "--like", "film0", "--json"),
    }
    (directory / "expected.json").write_text(json.dumps(expected, ensure_ascii=False))


def shrink_home(home):
    """The server has shut down cleanly, so its write-ahead log holds nothing that the tables lack."""
    binaries = embedded._binaries()
    data_directory = home / "postgres/data"
    subprocess.run([*embedded._launcher(), binaries[max(binaries)] / "pg_resetwal", data_directory], check=True)
    for path in (home / "postgres/server.log", data_directory / "postmaster.opts"):
        path.unlink()  # these name the machine's paths
    for log_directory in home.glob("runs/*/logs"):
        shutil.rmtree(log_directory)  # TensorBoard's file names hold the host name


def clear_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_archive(archive_file):
    with tempfile.TemporaryDirectory(prefix="derlem-") as name:
        directory = Path(name)
        os.environ["DERLEM_HOME"] = str(directory / "home")
        os.environ.pop("DERLEM_DATABASE_URL", None)
        with Settings().database():
            build_home(directory)
        shrink_home(directory / "home")
        with tarfile.open(archive_file, "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
            archive.add(directory, ".", filter=clear_owner)


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]))
