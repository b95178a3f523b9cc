import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from training.generation.config import load_config
from training.generation.train import train

TITLES = {"m1": "Issız Adam", "m2": "İnce Işık", "m3": "Dune", "m4": "Dune", "m5": "<script>alert(1)</script>"}
SCHEMA = pa.schema(
    dict.fromkeys(["review_id", "source", "user", "item", "item_title", "text", "original_text", "title"], pa.string())
    | {
        "label": pa.string(),
        "rating": pa.float64(),
        "helpful": pa.list_(pa.int64()),
        "categories": pa.list_(pa.string()),
    }
)
MANIFEST = {
    "format": 1,
    "name": "v2.2-abc123",
    "language": "tr",
    "rating_max": 5,
    "synthetic": True,
    "sources": [{"name": "site"}],
    "recipe": {"name": "v2.2", "hash": "abc", "steps": []},
    "splits": {},
}


def build_synthetic_reviews(split, count):
    """The item determines the first word, and the rating the adjective. A rare word ends every fourth review."""
    rng = random.Random(split)
    rows = []
    for index in range(count):
        item = rng.choice(list(TITLES))
        rating = rng.choice([0.5, 1.0, 4.5, 5.0])
        adjective = "harika" if rating > 3 else "berbat"
        adverb = rng.choice(["çok", "cidden", "bence"])
        noun = rng.choice(["film", "öykü", "yapım", "<email>"])
        rare_word = f" nadir{rng.randrange(10_000)}" if index % 4 == 0 else ""
        rows.append(
            {
                "review_id": f"{split}{index}",
                "source": "site",
                "user": rng.choice([None, "u1", "u2", "u3"]),
                "item": item,
                "item_title": TITLES[item],
                "rating": None if index % 50 == 49 else rating,
                "text": f"{item} ' in sonu {adverb} {adjective} bir {noun}{rare_word} .",
            }
        )
    return rows


@pytest.fixture(scope="session", autouse=True)
def _limit_torch_threads():
    """Threads don't speed up tiny models, and they slow down tests that run in parallel."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def make_export(tmp_path_factory):
    def write_export(transform=lambda row: row, path=None, sizes=(600, 60, 80), **manifest_overrides):
        path = path or tmp_path_factory.mktemp("export")
        (path / "data").mkdir(parents=True)
        for split, size in zip(["train", "validation", "test"], sizes, strict=True):
            table = pa.Table.from_pylist([transform(row) for row in build_synthetic_reviews(split, size)], SCHEMA)
            pq.write_table(table, path / "data" / f"{split}-00000.parquet")
        (path / "manifest.json").write_text(json.dumps(MANIFEST | manifest_overrides))
        return path

    return write_export


@pytest.fixture(scope="session")
def export(make_export):
    """Large enough for a tiny model to learn."""
    return make_export()


@pytest.fixture(scope="session")
def small_export(make_export):
    """For tests that don't depend on the quality of the generated texts."""
    return make_export(sizes=(100, 8, 8))


@pytest.fixture(scope="session")
def load_tiny_config():
    def load(*overrides, name="demo"):
        sizes = ["hidden_size=32", "word_size=16", "attribute_size=8", "batch_tokens=300", "learning_rate=0.01"]
        return load_config(name, [*sizes, "epochs=1", *overrides])

    return load


@pytest.fixture(scope="session")
def get_cache_directory(tmp_path_factory):
    """Fitting the judge takes about a second, so the runs on one export share a cache."""
    root = tmp_path_factory.mktemp("caches")
    return lambda export_path: root / export_path.name


@pytest.fixture(scope="session")
def train_generator(get_cache_directory):
    def train_with_cache(export_path, *arguments):
        return train(export_path, *arguments, cache_directory=get_cache_directory(export_path))

    return train_with_cache


@pytest.fixture(scope="session")
def phrase_run(export, load_tiny_config, train_generator, tmp_path_factory):
    config = load_tiny_config("epochs=8", "patience=0", "decay=1")
    return train_generator(export, config, tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session")
def word_run(export, load_tiny_config, train_generator, tmp_path_factory):
    overrides = ["epochs=20", "layers=1", "dropout=0.1", "weight_average=0.98", "momentum=0.9", "max_tokens=30"]
    return train_generator(export, load_tiny_config(*overrides, name="thesis-8"), tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="session", params=["phrase_run", "word_run"])
def run(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def pretrained_directory(tmp_path_factory):
    """A very small GPT-2 with random weights, and its tokenizer."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    directory = tmp_path_factory.mktemp("pretrained")
    tokenizer = ByteLevelBPETokenizer()
    texts = [
        f"Item: Dune\nRating: 5 of 5\nReview: İyi Kötü great awful {row['text']}"
        for row in build_synthetic_reviews("a", 99)
    ]
    tokenizer.train_from_iterator(texts, 500, 5, show_progress=False, special_tokens=["<end>"])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer, eos_token="<end>").save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 300, "bos_token_id": 0, "eos_token_id": 0}
    GPT2LMHeadModel(GPT2Config(vocab_size=tokenizer.get_vocab_size(), **sizes)).save_pretrained(directory)
    return directory
