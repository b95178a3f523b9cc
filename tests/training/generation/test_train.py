import shutil
from functools import partial

import pytest
import sacrebleu
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from derlem_core.events import Epoch, Note, Step
from training.engine.trainer import compute_mean_loss
from training.errors import TrainingError
from training.exports import open_export
from training.generation.config import read_run_config
from training.generation.evaluation.stored_runs import evaluate_run
from training.generation.evaluation.tables import build_tables
from training.generation.generator import Generator
from training.generation.models.att2seq import Att2Seq
from training.runs import find_run, open_run


@pytest.fixture
def load_fast_config(load_tiny_config):
    """A model that has trained for one epoch rarely ends a text, so `max_tokens` determines the decoding time."""
    return partial(load_tiny_config, "max_tokens=20")


def join_notes(events):
    return " ".join(event.text for event in events if isinstance(event, Note))


def test_the_model_beats_a_random_review_and_itself_with_shuffled_attributes(run):
    metrics = run.metrics
    assert metrics["bleu1"] > metrics["baselines"]["random_training_review"]["bleu1"] + 5
    assert metrics["bleu1"] > metrics["views"]["shuffled_attributes"]["bleu1"] + 5
    assert metrics["views"]["known_users"]["reviews"] + metrics["views"]["unknown_users"]["reviews"] == 80


def test_only_word_models_get_the_thesis_score_and_only_subword_models_bits_per_byte(word_run, phrase_run):
    assert ("thesis_scoring" in word_run.metrics["views"], word_run.metrics["bits_per_byte"]) == (True, None)
    assert "thesis_scoring" not in phrase_run.metrics["views"]
    assert 0 < phrase_run.metrics["bits_per_byte"] < phrase_run.metrics["views"]["shuffled_attributes"]["bits_per_byte"]


def test_anyone_can_rescore_a_run_against_the_whole_references(run, export):
    rows = run.read_json_lines("test.jsonl")
    references = [row["reference"] for row in rows]
    assert references == [review.text for review in open_export(export).read_split("test")]
    assert not any("<unk>" in row["generated"] for row in rows)
    for order in (1, 4):
        bleu = sacrebleu.BLEU(tokenize="none", smooth_method="none", max_ngram_order=order)
        expected = bleu.corpus_score([row["generated"] for row in rows], [references]).score
        assert run.metrics[f"bleu{order}"] == pytest.approx(expected, abs=1e-3)


def test_the_run_directory_has_logs_the_recipe_and_an_escaped_report(run):
    assert len(EventAccumulator(str(run.path / "logs")).Reload().Scalars("bleu1")) == len(
        run.read_json_lines("epochs.jsonl")
    )
    assert run.read_json("run.json")["export"]["recipe"]["hash"] == "abc"
    report = (run.path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in report
    assert "<script" not in report
    assert "<email>" not in report
    assert "are synthetic" in report
    assert (report.count(' by epoch"'), report.count('class="weights"')) == (2, 3)
    assert not (run.path / "checkpoint.safetensors").exists()


def test_the_run_depends_on_the_seed_and_not_on_the_test_texts(
    make_export, small_export, load_fast_config, train_generator, tmp_path
):
    def get_weights_and_texts(name, export_path, *overrides):
        run = train_generator(export_path, load_fast_config(*overrides), tmp_path / name)
        texts = [row["generated"] for row in run.read_json_lines("test.jsonl")]
        return (run.path / "model.safetensors").read_bytes(), texts

    def replace_test_text(row):
        return row | {"text": "başka söz"} if "test" in row["review_id"] else row

    expected = get_weights_and_texts("a", small_export)
    assert get_weights_and_texts("b", make_export(replace_test_text, sizes=(100, 8, 8))) == expected
    assert get_weights_and_texts("c", small_export, "seed=1") != expected


def test_training_stops_early_and_keeps_the_best_epoch(make_export, load_fast_config, train_generator, tmp_path):
    def reverse_validation(row):
        reversed_text = " ".join(reversed(row["text"].split()))
        return row | {"text": reversed_text} if "validation" in row["review_id"] else row

    export = make_export(reverse_validation, sizes=(300, 20, 8))
    config = load_fast_config("epochs=30", "patience=2")
    run = train_generator(export, config, tmp_path / "run")
    losses = [epoch["validation_loss"] for epoch in run.read_json_lines("epochs.jsonl")]
    assert len(losses) == losses.index(min(losses)) + 3 < 30
    generator = Generator.load(run)
    reviews = open_export(export).read_split("validation")
    examples = generator.family.build_examples(
        [review.text for review in reviews], generator.attributes.encode(reviews)
    )
    assert compute_mean_loss(generator.model, examples, config, generator.device) == pytest.approx(min(losses))


def test_unknown_attributes_are_trained_even_with_no_anonymous_reviews(
    make_export, load_fast_config, train_generator, tmp_path
):
    config = load_fast_config(name="thesis-8")
    export = make_export(lambda row: row | {"user": "u1", "rating": 3.0}, sizes=(600, 8, 8))
    trained = Generator.load(train_generator(export, config, tmp_path / "run"))
    torch.manual_seed(config.seed)
    untrained = Att2Seq(config, len(trained.family.vocabulary), trained.attributes.sizes)
    for before, after in zip(untrained.attributes, trained.model.attributes, strict=True):
        assert (after.weight[0].cpu() - before.weight[0]).abs().max() > 0.01


@pytest.mark.parametrize("name", ["demo", "thesis-8"])
def test_rows_with_no_user_item_or_rating_and_a_very_long_review(
    make_export, load_fast_config, train_generator, tmp_path, name
):
    def remove_attributes(row):
        text = "uzun " * 4000 + "." if row["review_id"].endswith(("n0", "t0")) else row["text"]
        return row | dict.fromkeys(["user", "item", "item_title", "rating"]) | {"text": text}

    events = []
    export = make_export(remove_attributes, sizes=(100, 8, 8), rating_max=None, path=tmp_path / "odd [name] *")
    run = train_generator(export, load_fast_config("dataset=v2.0", name=name), tmp_path / "run", events.append)
    assert len(run.read_json_lines("test.jsonl")[0]["reference"].split()) == 4001
    assert Generator.load(run).generate(rating=3, on_event=events.append)[0].generated
    for expected in ("meant for dataset v2.0", "first 300 tokens of 1 longer", "had no ratings"):
        assert expected in join_notes(events)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": (0, 5, 5)}, "no train reviews"),
        ({"sizes": (5, 0, 5)}, "no validation reviews"),
        ({"sizes": (5, 5, 0)}, "no test reviews"),
        ({"sizes": (3, 1, 1)}, "min_word_frequency=1"),
        ({"format": 2}, "upgrade derlem"),
        ({"language": None}, "manifest.json is damaged: language"),
    ],
)
def test_an_unusable_export_is_refused_before_anything_is_written(
    make_export, load_fast_config, train_generator, tmp_path, options, message
):
    with pytest.raises(TrainingError, match=message):
        train_generator(make_export(**options), load_fast_config(name="thesis-8"), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_changed_export_is_not_read_from_a_cache(make_export, tmp_path):
    for size in (5, 4):
        shutil.rmtree(tmp_path / "export", ignore_errors=True)
        export = open_export(make_export(path=tmp_path / "export", sizes=(size, 1, 1)))
        assert len(export.read_split("train")) == size


def test_an_earlier_run_is_never_overwritten(run, small_export, load_fast_config, train_generator):
    before = (run.path / "model.safetensors").read_bytes()
    with pytest.raises(TrainingError, match="already exists"):
        train_generator(small_export, load_fast_config(), run.path)
    assert (run.path / "model.safetensors").read_bytes() == before


def interrupt_at(event_class):
    def listener(event):
        if isinstance(event, event_class):
            raise KeyboardInterrupt

    return listener


def test_a_run_stopped_before_its_first_checkpoint_leaves_nothing(
    small_export, load_fast_config, train_generator, tmp_path
):
    with pytest.raises(KeyboardInterrupt):
        train_generator(small_export, load_fast_config(), tmp_path / "run", interrupt_at(Step))
    assert not (tmp_path / "run").exists()


def test_evaluate_finishes_a_stopped_run(make_export, small_export, load_fast_config, train_generator, tmp_path):
    uninterrupted = train_generator(small_export, load_fast_config(), tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train_generator(small_export, load_fast_config("epochs=5"), tmp_path / "stopped", interrupt_at(Epoch))
    assert find_run(tmp_path, None) == uninterrupted
    stopped = find_run(tmp_path, "stopped")
    with pytest.raises(TrainingError, match=r"was trained on v2\.2-abc123"):
        evaluate_run(stopped, make_export(sizes=(1, 1, 1), name="v2.2-other"))
    assert evaluate_run(stopped) == uninterrupted.metrics


@pytest.mark.parametrize("name", ["demo", "thesis-8"])
def test_a_stopped_run_resumes_to_the_same_bytes(
    small_export, load_fast_config, train_generator, tmp_path, monkeypatch, name
):
    monkeypatch.setattr("training.engine.trainer._CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("training.engine.trainer._CHUNK_STEPS", 3)
    config = load_fast_config("epochs=3", "batch_size=8", name=name)
    events = []
    uninterrupted = train_generator(small_export, config, tmp_path / "whole")

    def stop_within_epoch_2(event):
        if isinstance(event, Step) and (event.stage, event.done) == ("Epoch 2", 9):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_generator(small_export, config, tmp_path / "run", stop_within_epoch_2)
    with pytest.raises(TrainingError, match="another export or config"):
        train_generator(
            small_export, load_fast_config("epochs=3", "batch_size=8", "seed=1", name=name), tmp_path / "run"
        )
    resumed = train_generator(small_export, config, tmp_path / "run", events.append)
    assert "Resuming in epoch 2" in join_notes(events)
    assert next(event.done for event in events if isinstance(event, Step)) == 9
    for file in ("model.safetensors", "test.jsonl", "metrics.json"):
        assert (resumed.path / file).read_bytes() == (uninterrupted.path / file).read_bytes()


def test_a_run_in_training_is_locked_against_a_second_trainer(
    small_export, load_fast_config, train_generator, tmp_path
):
    def start_second_trainer(event):
        if isinstance(event, Epoch):
            with pytest.raises(TrainingError, match="another process"):
                train_generator(small_export, load_fast_config(), tmp_path / "run")

    assert train_generator(small_export, load_fast_config(), tmp_path / "run", start_second_trainer).finished


def test_a_time_budget_ends_training_with_a_scored_run(export, load_fast_config, train_generator, tmp_path):
    events = []
    run = train_generator(export, load_fast_config("epochs=1000", "minutes=0.00001"), tmp_path / "run", events.append)
    assert (run.finished, len(run.read_json_lines("epochs.jsonl"))) == (True, 1)
    assert (run.metrics["test_reviews"], run.metrics["unscored_test_reviews"]) == (32, 48)
    assert len(run.read_json_lines("test.jsonl")) == 32
    assert "A full run would take about" in join_notes(events)
    assert "stay within minutes=1e-05" in join_notes(events)


def test_a_run_starts_from_another_on_other_users(phrase_run, make_export, load_fast_config, train_generator, tmp_path):
    def get_first_loss(name, *overrides):
        return train_generator(export, load_fast_config(*overrides), tmp_path / name).read_json_lines("epochs.jsonl")[
            0
        ]["validation_loss"]

    export = make_export(lambda row: row | {"user": row["review_id"]}, sizes=(100, 30, 10))
    assert get_first_loss("warm", f"start_from={phrase_run.path}") < 0.7 * get_first_loss("cold")
    with pytest.raises(TrainingError, match="doesn't fit"):
        get_first_loss("wider", f"start_from={phrase_run.path}", "hidden_size=40")
    get_first_loss("inherited", f"start_from={phrase_run.path}", "hidden_size=0")
    assert read_run_config(open_run(tmp_path / "inherited")).hidden_size == read_run_config(phrase_run).hidden_size


def test_starting_from_a_run_that_trained_on_test_reviews_is_refused(
    make_export, load_fast_config, train_generator, tmp_path
):
    def make_distinct_export(prefix, transform=lambda row: row):
        def rename(row):
            review_id = prefix + row["review_id"]
            return transform(row | {"review_id": review_id, "text": f"{row['text']} {review_id}"})

        return make_export(rename, sizes=(30, 5, 8))

    parent = train_generator(make_distinct_export("a"), load_fast_config(), tmp_path / "parent")
    child = train_generator(
        make_distinct_export("b"), load_fast_config(f"start_from={parent.path}"), tmp_path / "child"
    )
    leaks = {"ctest0": {"review_id": "atrain3"}, "ctest1": {"text": parent.read_training_reviews()[4].text}}
    leaking_export = make_distinct_export("c", lambda row: row | leaks.get(row["review_id"], {}))
    for start_run in (parent, child):
        with pytest.raises(TrainingError, match="trained on 2 of the 8 test reviews"):
            train_generator(leaking_export, load_fast_config(f"start_from={start_run.path}"), tmp_path / "run")
        assert not (tmp_path / "run").exists()
        shutil.rmtree(start_run.path)  # the child's check must not need its parent


def test_a_moved_run_needs_no_export(make_export, load_fast_config, train_generator, tmp_path):
    export = make_export(sizes=(30, 5, 5))
    metrics = train_generator(export, load_fast_config(), tmp_path / "run").metrics
    shutil.rmtree(export)
    moved = open_run((tmp_path / "run").rename(tmp_path / "moved"))
    assert evaluate_run(moved) == metrics
    assert Generator.load(moved).generate(rating=5, item="ıssız adam")[0].item == "m1"


def test_an_edited_test_file_is_never_shown_beside_recorded_scores(phrase_run, tmp_path):
    edited = open_run(shutil.copytree(phrase_run.path, tmp_path / "copy"))
    events = []
    edited.write_json_lines(
        "test.jsonl", [row | {"generated": row["reference"]} for row in edited.read_json_lines("test.jsonl")]
    )
    metrics = evaluate_run(edited, on_event=events.append)
    [[row]] = build_tables(metrics).values()
    assert (row["Texts"], row["BLEU-4"], row["Bits/byte"], row["Copies %"]) == ("model", "100.00 ±0.00", "-", "-")
    assert "test.jsonl has changed" in join_notes(events)


@pytest.mark.parametrize(
    "name",
    ["model.safetensors", "attributes.json", "tokenizer.json", "train.jsonl", "config.toml", "test.jsonl", "run.json"],
)
def test_the_error_names_a_truncated_file(phrase_run, tmp_path, name):
    run_directory = shutil.copytree(phrase_run.path, tmp_path / "copy")
    (run_directory / name).write_bytes((run_directory / name).read_bytes()[:30])
    load = evaluate_run if name == "test.jsonl" else Generator.load
    with pytest.raises(TrainingError, match=name):
        load(open_run(run_directory))
