"""The training loop of every torch model: epochs, validation, early stopping and checkpoints."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.tensorboard import SummaryWriter

from derlem_core.events import Epoch, Event, Listener, Note, Step
from training.configs import TrainerConfig
from training.engine import checkpoints
from training.engine.batching import PADDING_ROW, Batch, build_batches
from training.engine.devices import Device
from training.engine.examples import Examples
from training.engine.step import TrainingStep
from training.errors import TrainingError
from training.runs import EPOCHS, LOGS, Run

# The host reads the clock and the loss once per chunk of steps. Each chunk has its own seed, so a checkpoint between
# two chunks needs no random state.
_CHUNK_STEPS = 25
_CHECKPOINT_SECONDS = 120
# An epoch on a GPU can take less time than a checkpoint. After an epoch, one is written if that costs at most 1/30.
_CHECKPOINT_COST_RATIO = 30
_GPU_VALIDATION_BATCH_SCALE = 2

Probe = Callable[[nn.Module, int], dict[str, float]]
"""Further validation scores, for the weights and the number of an epoch."""


@torch.no_grad()
def compute_mean_loss(model: nn.Module, examples: Examples, config: TrainerConfig, device: Device) -> float:
    model.eval()
    examples.to(device.torch_device)
    # Without gradients, a batch takes about half the memory. On a GPU, its time hardly depends on its size.
    scale = _GPU_VALIDATION_BATCH_SCALE if device.is_cuda else 1
    batches = build_batches(examples.lengths, scale * config.batch_size, scale * config.batch_tokens)
    with device.autocast():
        losses = [model(**examples.gather_batch(*batch)) for batch in examples.upload_batches(batches)]
    return float(torch.stack(losses).sum()) / int(examples.lengths.sum())


class Trainer:
    def __init__(self, model: nn.Module, examples: Examples, config: TrainerConfig, device: Device, run: Run) -> None:
        """Restores the checkpoint of `run`, if it has one."""
        self._config = config
        self._device = device
        self._examples = examples
        self._run = run
        self.step = TrainingStep(model, examples, config, device)
        self.progress = checkpoints.load_checkpoint(run, self.step) or checkpoints.Progress()
        self._unsaved_best: dict[str, Tensor] | None = None
        self._saved_at = time.monotonic()
        self._save_seconds = 0.0

    def estimate_epoch_seconds(self) -> float:
        """From the timed passes of a batch of median width, plus a tenth for the updates and validation."""
        batches = self.build_epoch_batches()
        median_batch = sorted(batches, key=lambda batch: batch.width)[len(batches) // 2]
        return 1.1 * len(batches) * self.step.time_backward(median_batch, repeats=3)

    def fit(
        self, validation: Examples, on_event: Listener, probe: Probe | None = None, *, seconds: float = math.inf
    ) -> None:
        """Leaves in the run the weights of the epoch with the lowest validation loss.

        Training ends early after `seconds`.
        """
        if self.progress.steps:
            on_event(Note(f"Resuming in epoch {self.progress.epoch}, after {self.progress.steps:,} steps"))
        log_directory = self._run.path / LOGS
        is_main = self._device.is_main
        with SummaryWriter(log_directory, purge_step=self.progress.epoch) if is_main else nullcontext() as logs:
            for event in self._run_epochs(validation, probe, time.monotonic() + seconds):
                if logs and isinstance(event, Epoch):
                    _log_epoch(logs, event)
                on_event(event)

    def build_epoch_batches(self) -> list[Batch]:
        """This process's share of the current epoch. Every process takes the same number of steps."""
        config, device, rows = self._config, self._device, self._examples.epoch_rows
        rng = np.random.default_rng([config.seed, self.progress.epoch])
        lengths = self._examples.lengths[rows]
        batches = build_batches(lengths, config.batch_size, config.batch_tokens, rng, static=device.is_cuda)
        own = (batches[(index + device.rank) % len(batches)] for index in range(0, len(batches), device.process_count))
        row_indices = np.append(rows, PADDING_ROW)
        return [Batch(row_indices[batch.rows], batch.width) for batch in own]

    def run_chunk(self, batches: list[Batch]) -> None:
        """Trains on the next chunk of the epoch's `batches`."""
        config, progress, examples = self._config, self.progress, self._examples
        start = time.perf_counter()
        chunk = batches[progress.batch : progress.batch + _CHUNK_STEPS]
        learning_rate = config.learning_rate * config.decay ** max(0, progress.epoch - config.decay_after)
        # One divisor for all batches. A mean per batch would weigh the tokens of short reviews more than those of
        # long ones, and so teach a generator to stop early.
        loss_weight = len(batches) * self._device.process_count / int(examples.lengths[examples.epoch_rows].sum())
        torch.manual_seed(np.random.default_rng([config.seed, progress.steps, self._device.rank]).integers(2**63))
        progress.epoch_loss += self.step.run_batches(chunk, progress.steps, learning_rate, loss_weight)
        progress.steps += len(chunk)
        progress.batch += len(chunk)
        progress.epoch_tokens += examples.count_tokens(chunk)
        elapsed = time.perf_counter() - start
        progress.epoch_seconds += elapsed
        progress.seconds += elapsed

    def _run_epochs(self, validation: Examples, probe: Probe | None, deadline: float) -> Iterator[Event]:
        progress = self.progress
        while not progress.finished:
            batches = self.build_epoch_batches()
            is_timed_out = False
            while progress.batch < len(batches) and not is_timed_out:
                self.run_chunk(batches)
                yield Step(f"Epoch {progress.epoch}", progress.batch, len(batches))
                is_timed_out = self._device.broadcast(time.monotonic() >= deadline)
                if not is_timed_out:
                    self._save_if_older_than(_CHECKPOINT_SECONDS)
            events = self._end_epoch(validation, probe, is_timed_out)
            interval = min(_CHECKPOINT_SECONDS, _CHECKPOINT_COST_RATIO * self._save_seconds)
            self._save_if_older_than(0 if progress.finished else interval)
            yield from events

    def _end_epoch(self, validation: Examples, probe: Probe | None, is_timed_out: bool) -> list[Event]:
        """Validates. Returns the epoch, followed by the reason if training ends early."""
        config, device, progress, model = self._config, self._device, self.progress, self.step.averaged_model
        start = time.perf_counter()
        loss = device.broadcast(compute_mean_loss(model, validation, config, device) if device.is_main else 0.0)
        if not math.isfinite(loss):
            if not progress.best_epoch:
                raise TrainingError(f"Training diverged at learning_rate={config.learning_rate:g}. Set a lower one.")
            progress.finished = True
            return [Note(f"Training diverged in epoch {progress.epoch}. Keeping epoch {progress.best_epoch}.")]
        is_best = progress.best_loss is None or loss < progress.best_loss
        if is_best:
            progress.best_loss = loss
            progress.best_epoch = progress.epoch
            self._unsaved_best = {name: tensor.clone() for name, tensor in model.state_dict().items()}
        scores = probe(model, progress.epoch) if probe and device.is_main and not is_timed_out else {}
        validation_seconds = time.perf_counter() - start
        epoch = Epoch(
            number=progress.epoch,
            train_loss=progress.epoch_loss / progress.epoch_tokens,
            validation_loss=loss,
            best=is_best,
            seconds=progress.epoch_seconds + validation_seconds,
            tokens_per_second=progress.epoch_tokens * device.process_count / progress.epoch_seconds,
            scores=scores,
        )
        progress.history.append(asdict(epoch))

        notes: list[Event] = []
        if is_timed_out:
            notes.append(
                Note(f"Stopping to stay within minutes={config.minutes:g}. Keeping epoch {progress.best_epoch}.")
            )
        elif config.patience and progress.epoch - progress.best_epoch >= config.patience:
            notes.append(Note(f"Validation loss has stopped falling. Keeping epoch {progress.best_epoch}."))
        progress.finished = bool(notes) or progress.epoch == config.epochs
        progress.start_next_epoch(validation_seconds)
        return [epoch, *notes]

    def _save_if_older_than(self, seconds: float) -> None:
        start = time.monotonic()
        if not self._device.is_main or start - self._saved_at < seconds:
            return
        if self._unsaved_best is not None:
            checkpoints.save_weights(self._run, self._unsaved_best)
            self._unsaved_best = None
        if self.progress.history:
            self._run.write_json_lines(EPOCHS, self.progress.history)
        checkpoints.save_checkpoint(self._run, self.step, self.progress)
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - start


def _log_epoch(logs: SummaryWriter, epoch: Epoch) -> None:
    losses = {"loss/train": epoch.train_loss, "loss/validation": epoch.validation_loss}
    for name, value in (losses | epoch.scores | {"tokens_per_second": epoch.tokens_per_second}).items():
        logs.add_scalar(name, value, epoch.number)
    logs.flush()
