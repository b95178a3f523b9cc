import re
from pathlib import Path

import pytest

from training.errors import TrainingError
from training.generation.config import CONFIG_DIRECTORY, load_config, read_run_config


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (1, ("v2.0", 10, 15000, 512, False)),
        (2, ("v2.0", 10, 0, 512, False)),
        (3, ("v2.0", 7, 0, 512, False)),
        (4, ("v2.0", 10, 0, 1024, False)),
        (5, ("v2.1", 10, 0, 512, False)),
        (6, ("v2.2", 10, 0, 512, False)),
        (7, ("v2.1", 10, 0, 512, True)),
        (8, ("v2.2", 10, 0, 512, True)),
    ],
)
def test_thesis_configs_are_its_eight_experiments(number, expected):
    config = load_config(f"thesis-{number}")
    assert (
        config.dataset,
        config.min_word_frequency,
        config.max_vocabulary,
        config.hidden_size,
        config.residual,
    ) == expected
    assert (config.layers, config.batch_size, config.learning_rate, config.momentum, config.decoding) == (
        2,
        50,
        0.002,
        0,
        "greedy",
    )


def test_the_docs_name_exactly_the_shipped_configs():
    page = (Path(__file__).parents[3] / "docs" / "generators.md").read_text(encoding="utf-8")
    tables = re.findall(r"^\| Config \|.*?\n\n", page, re.MULTILINE | re.DOTALL)
    documented = set(re.findall(r"^\| `([\w-]+)` \|", "".join(tables), re.MULTILINE))
    assert documented == {load_config(path.stem).name for path in CONFIG_DIRECTORY.glob("*.toml")}


def test_a_file_with_a_bom_and_crlf_extends_a_built_in_config(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfextends = "thesis-4"\r\nepochs = 3\r\n')
    config = load_config(path, ["residual = true", "dropout=0.5"])
    assert (config.name, config.hidden_size, config.epochs) == ("mine", 1024, 3)
    assert (config.residual, config.dropout) == (True, 0.5)


def test_a_runs_config_file_gives_the_same_config(run):
    assert load_config(run.path / "config.toml") == read_run_config(run)


def test_sizes_follow_the_corpus_and_the_device_unless_given():
    def get_sizes(token_count, is_gpu, *overrides):
        config = load_config("default", overrides).resolve_sizes(token_count, is_gpu=is_gpu)
        return config.hidden_size, config.batch_tokens

    assert get_sizes(500_000, False) == get_sizes(500_000, True) < get_sizes(20_000_000, True)
    assert get_sizes(20_000_000, True, "hidden_size=8", "batch_tokens=9") == (8, 9)


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("thesis-9", "epochs=1", "one of cvae, default, demo"),
        ("demo", "epoch=1", "Did you mean epochs"),
        ("demo", "residual=true", "no key 'residual'"),
        ("demo", "model=gpt", "one of phrase-lstm, att2seq"),
        ("demo", "epochs", "takes KEY=VALUE, not 'epochs'"),
        ("demo", "epochs=0", "epochs can't be '0'"),
        ("demo", "temperature=nan", "temperature can't be 'nan'"),
    ],
)
def test_bad_configs_name_the_cause(name, override, message):
    with pytest.raises(TrainingError, match=message):
        load_config(name, [override])
