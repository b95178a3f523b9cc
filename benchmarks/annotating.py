"""The accuracy and the speed of `derlem annotate`. It needs the real data in DERLEM_DATA, and the Hub's encoder.

python -m benchmarks.annotating [--only accuracy|speed] [--split dev] [--reviews 10000] [--home DIRECTORY]
"""

import argparse
import json
import lzma
import os
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import huggingface_hub.constants
import numpy as np

from benchmarks.corpus import Row
from benchmarks.timing import measure_command, print_table
from derlem import open_project
from derlem.api.annotation import CACHE_FILENAME
from training.logistic import fit_logistic_regression
from training.topics.cache import CachedEncoder, open_cache
from training.topics.clauses import split_sentences
from training.topics.encoder import DEFAULT_ENCODER, Encoder, PretrainedEncoder
from turkish.letters import fold_text

_EXAMPLE_COUNT = 600
_PEER_REVIEW_COUNT = 100
_SPEED_TOPICS = {
    "beyazperde-members": ["oyunculuk", "senaryo", "müzik", "efekt", "kurgu", "yönetmen"],
    "amazon-instruments": ["sound", "price", "quality", "durability", "size", "shipping"],
}

Labels = list[dict[str, str]]


def read_lines(path: Path) -> list[Row]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def write_lines(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def compute_f1(predicted: Labels, expected: Labels) -> float:
    """Micro-averaged over the pairs of a sentence and a topic."""
    match_count = sum(len(topics.keys() & gold.keys()) for topics, gold in zip(predicted, expected, strict=True))
    return 200 * match_count / (sum(map(len, predicted)) + sum(map(len, expected)))


def compute_sentiment_accuracy(predicted: Labels, expected: Labels) -> float:
    """Among the topics that were found, the mean of the recalls of `positive` and `negative`."""
    pairs = [
        (topics[name], gold.get(name)) for topics, gold in zip(predicted, expected, strict=True) for name in topics
    ]
    return 100 * statistics.mean(
        statistics.mean(label == sentiment for label, gold_label in pairs if gold_label == sentiment)
        for sentiment in ("positive", "negative")
    )


def predict_by_name(names: list[str], texts: list[str]) -> Labels:
    return [{name: "neutral" for name in names if fold_text(name) in fold_text(text)} for text in texts]


def predict_by_regression(encoder: Encoder, names: list[str], examples: list[Row], texts: list[str]) -> Labels:
    example_embeddings = encoder.encode([example["text"] for example in examples])
    embeddings = encoder.encode(texts)
    predicted: Labels = [{} for _ in texts]
    for name in names:
        labels = np.array([name in example["topics"] for example in examples])
        model = fit_logistic_regression(example_embeddings, labels, 10, class_weight="balanced")
        for index in np.flatnonzero(model.predict(embeddings)):
            predicted[index][name] = "neutral"
    return predicted


def measure_accuracy(data_directory: Path, directory: Path, home: Path, split: str) -> None:
    """The larger corpus adds the train texts without their labels. The examples are the first train sentences."""
    with tarfile.open(data_directory / "topics.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    project = open_project(home)
    rows = []
    for dataset, names in json.loads((directory / "topics/names.json").read_text(encoding="utf-8")).items():
        sentences = read_lines(directory / f"topics/{dataset}-{split}.jsonl")
        texts = [sentence["text"] for sentence in sentences]
        expected = [sentence["topics"] for sentence in sentences]
        train_sentences = read_lines(directory / f"topics/{dataset}-train.jsonl")
        examples = train_sentences[:_EXAMPLE_COUNT]
        path = write_lines(directory / f"{dataset}.jsonl", ({"text": text} for text in texts))
        examples_path = write_lines(directory / "examples.jsonl", examples)
        from_names, from_examples = (
            [row["topics"] for row in project.iter_annotations(path, topics=names, examples=examples_option)]
            for examples_option in (None, examples_path)
        )
        corpus_rows = ({"text": sentence["text"]} for sentence in sentences + train_sentences)
        corpus_path = write_lines(directory / f"{dataset}-corpus.jsonl", corpus_rows)
        from_corpus = [row["topics"] for row in project.iter_annotations(corpus_path, topics=names)][: len(texts)]
        with open_cache(project.settings.cache / CACHE_FILENAME) as cache:
            from_regression = predict_by_regression(CachedEncoder(PretrainedEncoder(), cache), names, examples, texts)
        rows.append(
            {
                "dataset": dataset,
                "name occurs": compute_f1(predict_by_name(names, texts), expected),
                "names": compute_f1(from_names, expected),
                "names, in a larger corpus": compute_f1(from_corpus, expected),
                "sentiment": compute_sentiment_accuracy(from_names, expected),
                "regression": compute_f1(from_regression, expected),
                "examples": compute_f1(from_examples, expected),
                "sentiment with examples": compute_sentiment_accuracy(from_examples, expected),
            }
        )
    means = {column: statistics.mean(row[column] for row in rows) for column in list(rows[0])[1:]}
    print_table(f"Micro-F1 and sentiment accuracy on {split}", [*rows, {"dataset": "mean"} | means])


def measure_peer(texts: list[str]) -> float:
    """The CPU seconds per review of the usual approach: embedding every sentence in fp32, in length-sorted batches."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER, local_files_only=True)
    model = transformers.AutoModel.from_pretrained(DEFAULT_ENCODER, local_files_only=True)
    torch.set_num_threads(1)
    sentences = sorted((sentence for text in texts for sentence in split_sentences(text)), key=len)
    start_time = time.process_time()
    with torch.inference_mode():
        for start in range(0, len(sentences), 32):
            batch = sentences[start : start + 32]
            model(**tokenizer(batch, padding=True, truncation=True, max_length=128, return_tensors="pt"))
    return (time.process_time() - start_time) / len(texts)


def measure_speed(data_directory: Path, directory: Path, corpus_name: str, review_count: int) -> None:
    with lzma.open(data_directory / f"reviews/{corpus_name}.jsonl.xz") as file:
        reviews = list(map(json.loads, islice(file, review_count + review_count // 100)))
    home = directory / corpus_name
    home.mkdir()
    options = [f"--topic={name}" for name in _SPEED_TOPICS[corpus_name]]
    rows = []
    for label, count in (("first run", review_count), ("second run, with 1% more", len(reviews))):
        path = write_lines(directory / "reviews.jsonl", reviews[:count])
        rows.append(
            measure_command(home, "-m", "derlem", "annotate", path, *options).build_row(label, count, "reviews")
        )
    texts = [review["text"] or "" for review in reviews[:: max(review_count // _PEER_REVIEW_COUNT, 1)]]
    peer_label = f"every sentence in fp32, extrapolated from {len(texts)} reviews"
    rows.append({"run": peer_label, "reviews": review_count, "CPU seconds": measure_peer(texts) * review_count})
    print_table(f"Annotating {corpus_name} with {len(options)} topics", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--split", default="dev")
    parser.add_argument("--corpus", choices=_SPEED_TOPICS, action="append", help="for speed; by default, both")
    parser.add_argument("--reviews", type=int, default=10_000)
    parser.add_argument("--home", type=Path, help="keeps the embeddings of the accuracy runs")
    arguments = parser.parse_known_args()[0]
    if not os.environ.get("DERLEM_DATA"):
        sys.exit("set DERLEM_DATA to the directory of real data")
    data_directory = Path(os.environ["DERLEM_DATA"])
    # A measured process gets an empty HF_HOME. The download and the conversion happen once, and are not timed.
    os.environ["HF_HUB_CACHE"] = huggingface_hub.constants.HF_HUB_CACHE
    os.environ["HF_ASSETS_CACHE"] = huggingface_hub.constants.HF_ASSETS_CACHE
    PretrainedEncoder().encode(["review"])
    with tempfile.TemporaryDirectory() as directory:
        if arguments.only != "speed":
            home = arguments.home or Path(directory, "home")
            measure_accuracy(data_directory, Path(directory), home, arguments.split)
        if arguments.only != "accuracy":
            for corpus_name in arguments.corpus or _SPEED_TOPICS:
                measure_speed(data_directory, Path(directory), corpus_name, arguments.reviews)


if __name__ == "__main__":
    main()
