"""The training step's static shapes, and on a GPU its CUDA graphs."""

import copy

import pytest
import torch
from torch import nn

from training.engine import checkpoints
from training.engine.batching import PADDING_ROW
from training.engine.devices import Device
from training.engine.recurrent import run_recurrent
from training.engine.trainer import Trainer
from training.exports import open_export
from training.generation.config import load_config
from training.generation.generator import Generator
from training.rating import config as rating_config
from training.rating.labels import LabeledReviews
from training.rating.models import networks
from training.runs import claim_run

MODELS = ["demo", "thesis-8", "cvae", "pretrained", "bilstm"]


@pytest.fixture
def build_trainer(export, load_tiny_config, pretrained_directory, tmp_path):
    """Returns a trainer, its examples and its run. Equal arguments give equal initial weights."""
    opened_export = open_export(export)
    reviews = opened_export.read_split("train")

    def build(model_name, run_name, *overrides):
        overrides = ["batch_tokens=120", *overrides]
        if model_name == "bilstm":
            config = rating_config.load_config(model_name, ["hidden_size=16", "word_size=16", *overrides])
        elif model_name == "pretrained":
            config = load_config(model_name, [f"pretrained={pretrained_directory}", *overrides])
        else:
            config = load_tiny_config(*overrides, name=model_name)
        with claim_run(tmp_path / run_name, "generator", opened_export, config) as run:
            torch.manual_seed(0)
            if model_name == "bilstm":
                labeled = LabeledReviews.from_reviews(reviews, opened_export.manifest)
                model = networks.LstmNetwork(config, networks.Vocabulary.build(labeled.texts, 1, 0))
                examples = model.encode(labeled.texts, labeled)
            else:
                generator = Generator.create(run, reviews, [])
                ids = generator.attributes.encode(reviews)
                model = generator.model
                examples = generator.family.build_examples([review.text for review in reviews], ids, is_training=True)
            return Trainer(model, examples, config, Device(config.precision), run), examples, run

    return build


@pytest.mark.parametrize("model_name", MODELS)
def test_padding_rows_and_columns_change_neither_loss_nor_gradient(build_trainer, model_name, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)  # the CVAE's latent noise depends on the row count
    trainer, examples, _ = build_trainer(model_name, "run", "precision=fp32")
    model = trainer.step.model.eval()
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)  # it has no backward pass in evaluation mode

    def compute_gradients(rows, width):
        loss = model(**examples.gather_batch(torch.tensor(rows, device=examples.tokens.device), width))
        return loss, torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)

    width = int(examples.lengths[:3].max())
    padded = compute_gradients([0, 1, 2, PADDING_ROW, PADDING_ROW], width + 7)
    torch.testing.assert_close(padded, compute_gradients([0, 1, 2], width), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("model_name", [name for name in MODELS if name != "pretrained"])
def test_a_step_reads_no_value_on_the_host(build_trainer, model_name):
    """Meta tensors have no values, so whatever would make the host wait for a GPU raises on them."""
    trainer, examples, _ = build_trainer(model_name, "run")
    model = copy.deepcopy(trainer.step.model).to("meta").train()
    model(**examples.to("meta").gather_batch(torch.zeros(4, dtype=torch.long, device="meta"), 16)).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())


@pytest.mark.parametrize("network_class", [nn.LSTM, nn.GRU])
def test_running_layers_one_by_one_gives_torchs_result(network_class):
    network = network_class(5, 7, 3, batch_first=True)
    inputs = torch.randn(2, 4, 5)
    first_outputs, state = run_recurrent(network, inputs[:, :3])
    last_outputs, _ = run_recurrent(network, inputs[:, 3:], state)
    torch.testing.assert_close(torch.cat([first_outputs, last_outputs], dim=1), network(inputs)[0])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("model_name", MODELS)
def test_captured_eager_and_resumed_steps_agree(build_trainer, model_name, monkeypatch):
    monkeypatch.setattr("training.engine.trainer._CHUNK_STEPS", 10)

    def run_chunks(trainer, count):
        for _ in range(count):
            trainer.run_chunk(trainer.build_epoch_batches())
        return trainer.progress.epoch_loss, trainer.step.averaged_model.state_dict()

    captured, _, run = build_trainer(model_name, "captured", "cuda_graphs=true")
    captured.estimate_epoch_seconds()
    run_chunks(captured, 2)
    checkpoints.save_checkpoint(run, captured.step, captured.progress)
    expected = run_chunks(captured, 1)
    resumed = run_chunks(build_trainer(model_name, "captured", "cuda_graphs=true")[0], 1)
    eager = run_chunks(build_trainer(model_name, "eager", "cuda_graphs=false")[0], 3)
    torch.testing.assert_close(resumed, expected, atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(eager, expected, atol=1e-3, rtol=1e-4)
