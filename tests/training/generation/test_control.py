"""Controlled generation, the conditional VAE, and fine-tuning a pretrained model."""

import csv
import json
import re
import shutil

import pytest
import torch

from derlem.api import human_evaluation
from derlem_core.errors import DerlemError
from training.errors import TrainingError
from training.generation.config import load_config
from training.generation.data.examples import TextExamples
from training.generation.data.vocabulary import BOS, EOS
from training.generation.decoding.constraints import Control
from training.generation.generator import Generator
from training.generation.train import train
from training.runs import open_run


@pytest.fixture(scope="module")
def cvae_run(export, load_tiny_config, train_generator, tmp_path_factory):
    config = load_tiny_config(
        "epochs=6", "decay=1", "annealing_steps=30", "latent_size=4", "repeat_penalty=0", "max_tokens=30", name="cvae"
    )
    return train_generator(export, config, tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def pretrained_run(make_export, pretrained_directory, tmp_path_factory):
    def add_raw_columns(row):
        is_positive = "harika" in row["text"]
        return row | {"original_text": row["text"], "title": "İyi" if is_positive else "Kötü", "helpful": [3, 3]}

    model_directory = shutil.copytree(pretrained_directory, tmp_path_factory.mktemp("model") / "model")
    overrides = [
        f"pretrained={model_directory}",
        "learning_rate=0.005",
        "decay=1",
        "epochs=9",
        "batch_tokens=500",
        "max_tokens=30",
        "helpful_share=1",
    ]
    run = train(
        make_export(add_raw_columns, sizes=(600, 20, 80)),
        load_config("pretrained", overrides),
        tmp_path_factory.mktemp("run"),
    )
    shutil.rmtree(model_directory)
    return run


@pytest.fixture(scope="module", params=["phrase_run", "word_run", "cvae_run", "pretrained_run"])
def generator(request):
    return Generator.load(request.getfixturevalue(request.param))


def test_a_text_contains_every_keyword_and_no_avoided_word(generator):
    for review in generator.generate(rating=5, count=3, keywords=["öykü", "bence"], avoid=["çok", "film"]):
        words = set(re.findall(r"\w+", f"{review.headline} {review.generated}".lower()))
        assert {"öykü", "bence"} <= words
        assert not words & {"çok", "film"}
        assert review.machine_generated is True


def test_filtered_texts_follow_the_rating_according_to_the_judge(generator):
    assert "berbat" in generator.generate(rating=0.5, confidence=0.7)[0].generated.lower()
    rows = generator.run.metrics["control"]
    assert [row["name"].split(",")[0] for row in rows] == ["plain", "mixed", "mixed", "mixed", "filtered"]
    assert rows[-1]["sentiment_accuracy"] >= 90
    assert all(row["machine_generated"] for row in generator.run.read_json_lines("test.jsonl"))


class UnconditionalModel:
    """Generates `harika` or, slightly more often, `berbat`, regardless of the conditions."""

    def __init__(self, vocabulary):
        self.size = len(vocabulary)
        [self.good], [self.bad] = vocabulary.encode(["harika", "berbat"])

    def start(self, conditions):
        return (conditions,)

    def step(self, tokens, state):
        logits = torch.full((len(tokens), self.size), -30.0)
        logits[:, self.good] = 0
        logits[:, self.bad] = 0.2
        logits[:, EOS] = torch.where(tokens == BOS, -30, 9)
        return logits, state


def test_mixing_and_filtering_each_override_a_model_that_ignores_the_rating(word_run, monkeypatch):
    generator = Generator.load(word_run)
    monkeypatch.setattr(generator.family, "build_stepper", lambda *_: UnconditionalModel(generator.family.vocabulary))
    ids = torch.tensor([[0, 0, generator.attributes.get_rating_id(5)]]).expand(200, -1)

    def count_positive_texts(control):
        return generator.write_texts(ids, control=control).count("harika")

    assert count_positive_texts(Control()) == 0
    assert count_positive_texts(Control(0.65)) == 200
    assert count_positive_texts(Control(0, 0.6, 25)) == 200
    assert 50 < count_positive_texts(Control(0, 0.6, 2)) < 130  # exactly one retry
    controls = [Control(), Control(0.65), Control(0, 0.6, 25), Control(0, 0.6, 1)] * 50
    assert generator.write_texts(ids, control=controls) == ["berbat", "harika", "harika", "berbat"] * 50


def test_unsatisfiable_constraints_are_refused(word_run):
    generator = Generator.load(word_run)
    for options, cause in (
        ({"keywords": ["zürafa"]}, "isn't among this run's words"),
        ({"keywords": ["film"], "avoid": ["film"]}, "both a keyword and"),
        ({"alpha": 1}, "below 1"),
    ):
        with pytest.raises(TrainingError, match=cause):
            generator.generate(rating=5, **options)


def test_a_run_without_control_keys_or_a_discriminator_supports_control(phrase_run, tmp_path):
    run_directory = shutil.copytree(
        phrase_run.path, tmp_path / "run_directory", ignore=shutil.ignore_patterns("discriminator*")
    )
    config = re.sub(
        r"(rebalance|repeat_penalty|alpha|confidence|tries) = .*\n", "", (run_directory / "config.toml").read_text()
    )
    (run_directory / "config.toml").write_text(config)
    generator = Generator.load(open_run(run_directory))
    assert generator.control == Control(0, 0, 4)
    assert "harika" in generator.generate(rating=5, alpha=0.5, confidence=0.7)[0].generated


def test_the_cvae_discriminator_agrees_stepwise_and_the_latent_varies_the_text(cvae_run):
    generator = Generator.load(cvae_run)
    classifier = generator.model.eval().discriminator
    [tokens] = generator.family.vocabulary.encode(["çok harika bir film"])
    log_odds = classifier(classifier.words(torch.tensor([tokens])))[0, -1]
    assert classifier.compute_log_odds(torch.tensor([tokens])).item() == pytest.approx(log_odds.item(), abs=1e-4)
    assert log_odds > 0
    assert len(set(generator.write_texts(torch.tensor([[0, 0, 4]]).expand(30, -1), control=Control()))) > 1


def test_a_pretrained_model_writes_a_headline_and_its_kv_cache_preserves_the_loss(pretrained_run):
    generator = Generator.load(pretrained_run)
    assert generator.generate(rating=5)[0].headline == "İyi"
    family = generator.family
    ids = torch.tensor([[0, 1, 1], [0, 0, 4]])
    text = " İyi\n m1 bir film"
    model = generator.model.eval()
    [tokens] = family.vocabulary.encode([text])
    state = model.start(family.build_conditions(ids))
    stepwise_loss = 0
    for previous_token, token in zip([BOS, *tokens], [*tokens, EOS], strict=True):
        logits, state = model.step(torch.tensor([previous_token] * 2), state)
        stepwise_loss -= (logits[:, token] - logits[:, EOS:].logsumexp(dim=1)).sum()
    batch = family.build_examples([text] * 2, ids).gather_batch(torch.arange(2), len(tokens) + 1)
    assert model(**batch).item() == pytest.approx(stepwise_loss.item(), rel=1e-4)


def test_rebalancing_repeats_the_rare_rating():
    ratings = torch.tensor([1] * 40 + [2] * 10)
    examples = TextExamples([[5]] * 40 + [[5, 5]] * 10, ratings[:, None], 10)
    for strength, expected in ((0.5, 20), (1, 40)):
        examples.rebalance(ratings, strength)
        assert (examples.lengths[examples.epoch_rows] == 3).sum() == expected


def test_evaluation_sheets_are_blind_and_are_scored_in_any_csv_encoding(phrase_run, tmp_path):
    human_evaluation.write_sheets(phrase_run, tmp_path, 3, 8)
    key = json.loads((tmp_path / "key.json").read_text())
    with pytest.raises(DerlemError, match="has an answer yet"):
        human_evaluation.score_sheets(tmp_path)
    orders = []
    for rater, (encoding, delimiter) in enumerate([("utf-8-sig", ","), ("cp1254", ";"), ("utf-16", "\t")], 1):
        path = tmp_path / f"origin-0{rater}.csv"
        header, *rows = csv.reader(path.open(encoding="utf-8-sig"))
        assert not any(row[1] for row in rows)
        orders.append([row[0] for row in rows])
        filled = [[name, " G" if rater == 3 else key[name]["answer"], text] for name, _, text in rows]
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([header, *filled])
    assert len(set(map(tuple, orders))) > 1
    assert human_evaluation.score_sheets(tmp_path) == [
        {"task": "origin", "answers": 24, "accuracy": 83.33, "f1": 85.71, "majority_accuracy": 100}
    ]
    (tmp_path / "origin-01.csv").write_text(f"{orders[0][0]},maybe,text")
    with pytest.raises(DerlemError, match="must be generated or real"):
        human_evaluation.score_sheets(tmp_path)
    with pytest.raises(DerlemError, match="never overwritten"):
        human_evaluation.write_sheets(phrase_run, tmp_path, 1, 8)
