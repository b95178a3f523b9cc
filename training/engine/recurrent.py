"""Runs `nn.LSTM` and `nn.GRU` in half precision on CUDA, with dropout that a CUDA graph can replay."""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional


def run_recurrent(
    network: nn.RNNBase, inputs: Tensor, state: Sequence[Tensor] = ()
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """The top layer's outputs and the new state. A state tensor has the shape (rows, layers, hidden size).

    `state` is the hidden state, followed by the cell state for an LSTM; empty means zeros. The layers run one by one,
    because cuDNN's dropout between layers has a random state of its own, which no seed or checkpoint restores.
    """
    is_lstm = isinstance(network, nn.LSTM)
    if not state:
        state = (inputs.new_zeros(len(inputs), network.num_layers, network.hidden_size),) * (1 + is_lstm)
    is_half = inputs.is_cuda and torch.is_autocast_enabled("cuda")
    dtype = torch.float16 if is_half else torch.float32
    run_layer = _run_cell if is_lstm and inputs.shape[1] == 1 else _run_cudnn if inputs.is_cuda else _run_sequence
    layer_states = []
    with torch.autocast("cuda", torch.float16) if is_half else nullcontext():
        for index, weights in enumerate(network.all_weights):
            inputs = functional.dropout(inputs, network.dropout if index else 0, network.training).to(dtype)
            inputs, final = run_layer(inputs, [part[:, index].to(dtype) for part in state], list[Tensor](weights))
            layer_states.append(final)
    outputs = inputs.to(torch.get_autocast_dtype("cuda")) if is_half else inputs
    return outputs, tuple(torch.stack(parts, dim=1) for parts in zip(*layer_states, strict=True))


def _run_cell(inputs: Tensor, state: list[Tensor], weights: list[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
    """One decoding step. `torch.lstm` would lay the weights out for oneDNN or cuDNN, which costs more than the step."""
    hidden, cell = torch.lstm_cell(inputs[:, 0], state, *weights)
    return hidden[:, None], (hidden, cell)


def _run_sequence(inputs: Tensor, state: list[Tensor], weights: list[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
    initial = [part[None].contiguous() for part in state]
    # has_biases, num_layers, dropout, train, bidirectional, batch_first
    options = (True, 1, 0.0, torch.is_grad_enabled(), False, True)
    if len(initial) == 2:
        outputs, *final = torch.lstm(inputs, initial, weights, *options)
    else:
        outputs, *final = torch.gru(inputs, initial[0], weights, *options)
    return outputs, [part[0] for part in final]


def _run_cudnn(inputs: Tensor, state: list[Tensor], weights: list[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
    """Passes the weights as views of one buffer, which is how cuDNN reads them."""
    buffer = torch.cat([weight.flatten() for weight in weights]).to(inputs.dtype)
    parts = torch.split(buffer, [weight.numel() for weight in weights])
    views = [part.view_as(weight) for part, weight in zip(parts, weights, strict=True)]
    with torch.autocast("cuda", enabled=False):
        return _run_sequence(inputs, state, views)
