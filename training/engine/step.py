"""One optimization step, with no host synchronization, so that CUDA graphs can replay it."""

import copy
import time
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from training.configs import TrainerConfig
from training.engine.batching import Batch
from training.engine.cuda_graphs import GraphCache
from training.engine.devices import Device
from training.engine.examples import Examples


class TrainingStep:
    """The model, its optimizer and its weight average.

    The backward pass and the update are separate graphs. Between them, torchrun's processes average their gradients,
    so each process can replay a graph of another shape.
    """

    def __init__(self, model: nn.Module, examples: Examples, config: TrainerConfig, device: Device) -> None:
        self._config = config
        self._device = device
        self._examples = examples.to(device.torch_device)
        self.model = model.to(device.torch_device)
        self._parameters = list(model.parameters())
        if device.process_count > 1:
            for parameter in self._parameters:
                torch.distributed.broadcast(parameter.detach(), src=0)
        self.averaged_model = copy.deepcopy(model) if config.weight_average else model

        # Values that change between steps are tensors, because a graph replays Python numbers as constants.
        self._learning_rate, self._average_weight, self._loss_weight, self._loss_sum = (
            torch.zeros((), device=device.torch_device) for _ in range(4)
        )
        sizes = [parameter.numel() for parameter in self._parameters]
        self._gradients = torch.zeros(sum(sizes), device=device.torch_device)
        for parameter, gradient in zip(self._parameters, torch.split(self._gradients, sizes), strict=True):
            parameter.grad = gradient.view_as(parameter)
        # With no momentum this is RMSprop, except for the bias correction of the first steps, and it is fused.
        self.optimizer = torch.optim.AdamW(
            self._parameters,
            self._learning_rate,
            (config.momentum, config.smoothing),
            weight_decay=config.weight_decay,
            fused=True,
            capturable=device.is_cuda,
        )
        # cuDNN's recurrent layers run in fp16, whose small gradients underflow without loss scaling.
        uses_fp16 = device.is_cuda and device.dtype != torch.float32
        self.scaler = torch.amp.GradScaler("cuda", init_scale=1024, enabled=uses_fp16)

        self._run_backward = self._compute_gradients
        self._run_update = self._apply_gradients
        if device.is_cuda and config.cuda_graphs:
            graphs = GraphCache()
            self._run_backward = graphs.wrap(self._compute_gradients)
            self._run_update = graphs.wrap(self._apply_gradients)

    def run_batches(self, batches: Sequence[Batch], first_step: int, learning_rate: float, loss_weight: float) -> float:
        """One step per batch. Returns the summed loss; reading it is the only wait for the device."""
        config = self._config
        self.model.train()
        self._loss_sum.zero_()
        self._loss_weight.fill_(loss_weight)
        self.optimizer.param_groups[0]["lr"] = self._learning_rate  # loading a checkpoint replaces it with a copy
        self._learning_rate.fill_(learning_rate)
        for step, (rows, width) in enumerate(self._examples.upload_batches(batches), first_step + 1):
            # Early steps average over fewer predecessors, so that the random initialization fades quickly.
            self._average_weight.fill_(1 - min(config.weight_average, step / (step + 9)))
            self._run_backward(rows, width)
            if self._device.process_count > 1:
                torch.distributed.all_reduce(self._gradients.div_(self._device.process_count))
            self._run_update()
        return self._loss_sum.item()

    def time_backward(self, batch: Batch, repeats: int) -> float:
        """Seconds per forward and backward pass of `batch`. The model is left as it was."""
        buffers = [buffer.clone() for buffer in self.model.buffers()]
        self.model.train()
        [(rows, width)] = self._examples.upload_batches([batch])
        durations = []
        for _ in range(repeats):
            start = time.perf_counter()
            self._run_backward(rows, width)
            self._loss_sum.item()
            durations.append(time.perf_counter() - start)
        for buffer, original in zip(self.model.buffers(), buffers, strict=True):
            buffer.copy_(original)
        return min(durations)

    def _compute_gradients(self, rows: Tensor, width: int) -> None:
        self._gradients.zero_()
        with self._device.autocast():
            loss = self.model(**self._examples.gather_batch(rows, width))
        self.scaler.scale(loss * self._loss_weight).backward()
        self._loss_sum += loss.detach()

    @torch.no_grad()
    def _apply_gradients(self) -> None:
        self.scaler.unscale_(self.optimizer)
        self._gradients *= (self._config.clip / (self._gradients.norm() + 1e-6)).clamp(max=1)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        if self.averaged_model is not self.model:
            for average, parameter in zip(self.averaged_model.parameters(), self._parameters, strict=True):
                average.lerp_(parameter, self._average_weight)
