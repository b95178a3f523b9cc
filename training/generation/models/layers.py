"""The layers that the generators share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.generation.config import RecurrentConfig

_CPU_CHUNK_LOGITS = 2_000_000  # computed at a time, so that they stay in the processor's cache


def build_lstm(input_size: int, config: RecurrentConfig) -> nn.LSTM:
    dropout = config.dropout if config.layers > 1 else 0
    return nn.LSTM(input_size, config.hidden_size, config.layers, batch_first=True, dropout=dropout)


def project_aligned(features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`functional.linear`. cuBLAS's fast half-precision kernels need an output size that is a multiple of 8.

    Decoding doesn't pad, since it would do so at every step.
    """
    padding = -len(weight) % 8 if features.is_cuda and torch.is_grad_enabled() else 0
    if not padding:
        return functional.linear(features, weight, bias)
    padded = functional.linear(features, functional.pad(weight, (0, 0, 0, padding)), functional.pad(bias, (0, padding)))
    return padded[..., : len(weight)]


def compute_token_losses(
    compute_logits: Callable[[Tensor], Tensor], features: Tensor, targets: Tensor, mask: Tensor, chunk_rows: int | None
) -> Tensor:
    """The cross-entropy of each target, and 0 where `mask` is false. The CPU computes `chunk_rows` rows at a time."""
    if not features.is_cpu:  # selecting by a mask would wait for the device
        return compute_cross_entropy(compute_logits(features), targets) * mask
    size = chunk_rows or mask.numel()
    chunks = zip(torch.split(features[mask], size), torch.split(targets[mask], size), strict=True)
    losses = torch.cat([compute_cross_entropy(compute_logits(inputs), expected) for inputs, expected in chunks])
    return losses.new_zeros(targets.shape).masked_scatter(mask, losses)


def get_chunk_rows(vocabulary_size: int) -> int:
    return max(64, _CPU_CHUNK_LOGITS // vocabulary_size)


def compute_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    losses: Tensor = _CrossEntropy.apply(logits, targets[..., None])
    return losses


class _CrossEntropy(torch.autograd.Function):
    """Turns the softmax into the gradient in place. torch's own allocates three more tensors of its size."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        probabilities = logits.softmax(dim=-1, dtype=torch.float32)
        context.parts = probabilities, targets, logits.dtype
        return -probabilities.gather(-1, targets)[..., 0].clamp(min=1e-37).log()

    @staticmethod
    def backward(context: Any, weights: Tensor) -> tuple[Tensor, None]:
        probabilities, targets, dtype = context.parts
        del context.parts
        weights = weights[..., None]
        gradient = probabilities if dtype == torch.float32 else torch.empty_like(probabilities, dtype=dtype)
        # The target's entry is computed in fp32, where a probability near 1 doesn't cancel.
        at_targets = (probabilities.gather(-1, targets) - 1) * weights
        return torch.mul(probabilities, weights, out=gradient).scatter_(-1, targets, at_targets.to(dtype)), None
