"""A run's weights, and the state that a stopped run resumes from. Both are safetensors, so loading executes nothing."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from training.engine.step import TrainingStep
from training.errors import TrainingError
from training.runs import CHECKPOINT, WEIGHTS, Run


@dataclass
class Progress:
    """Stored in a checkpoint: the field names are part of the run format."""

    epoch: int = 1
    batch: int = 0  # completed in this epoch
    steps: int = 0
    seconds: float = 0
    epoch_loss: float = 0
    epoch_tokens: int = 0
    epoch_seconds: float = 0
    best_loss: float | None = None
    best_epoch: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)
    finished: bool = False

    def start_next_epoch(self, validation_seconds: float) -> None:
        self.epoch += 1
        self.seconds += validation_seconds
        self.batch = self.epoch_tokens = 0
        self.epoch_loss = self.epoch_seconds = 0


def _serialize(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    # Copies, because cuDNN keeps an LSTM's weights in one buffer and safetensors refuses shared memory.
    return safetensors.torch.save({name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}, metadata)


def save_weights(run: Run, weights: Mapping[str, Tensor]) -> None:
    run.write_file(WEIGHTS, _serialize(weights))


def load_weights(
    run: Run, model: nn.Module, *, excluded_prefixes: tuple[str, ...] = (), optional_prefixes: tuple[str, ...] = ()
) -> None:
    """By the start of their names, excluded weights keep their values, as do optional ones that the run lacks."""
    file = run.path / WEIGHTS
    if not file.is_file():
        raise TrainingError(f"Run {run.name} has no weights: it has not finished its first epoch.")
    current = model.state_dict()
    excluded = {name: current[name] for name in current if name.startswith(excluded_prefixes)}
    optional = {name: current[name] for name in current if name.startswith(optional_prefixes)}
    try:
        model.load_state_dict(optional | safetensors.torch.load_file(file) | excluded)
    except (RuntimeError, SafetensorError) as error:
        raise TrainingError(f"{file} is damaged or doesn't fit the config: {error!s:.300}") from error


def save_checkpoint(run: Run, step: TrainingStep, progress: Progress) -> None:
    tensors = step.model.state_dict(prefix="model/")
    if step.averaged_model is not step.model:
        tensors |= step.averaged_model.state_dict(prefix="kept/")
    for index, moments in step.optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
    metadata = {"progress": json.dumps(asdict(progress)), "loss_scaler": json.dumps(step.scaler.state_dict())}
    run.write_file(CHECKPOINT, _serialize(tensors, metadata))


def load_checkpoint(run: Run, step: TrainingStep) -> Progress | None:
    file = run.path / CHECKPOINT
    if not file.is_file():
        return None
    sections: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(file, "pt") as stored:
            metadata = stored.metadata()
            for key in stored.keys():  # noqa: SIM118
                section, _, name = key.partition("/")
                sections.setdefault(section, {})[name] = stored.get_tensor(key).clone()
        step.averaged_model.load_state_dict(sections.pop("kept", sections["model"]))
        step.model.load_state_dict(sections.pop("model"))
    except (RuntimeError, SafetensorError) as error:
        raise TrainingError(f"{file} is damaged. Delete it to restart the run: {error!s:.300}") from error
    moments = {int(index): tensors for index, tensors in sections.items()}
    step.optimizer.load_state_dict(step.optimizer.state_dict() | {"state": moments})
    if scaler_state := json.loads(metadata.get("loss_scaler", "{}")):  # empty if written without loss scaling
        step.scaler.load_state_dict(scaler_state)
    return Progress(**json.loads(metadata["progress"]))
