"""Plain PyTorch for the thesis's model: fp32, eager, with `nn.LSTM` called directly and its batches on the device."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from training.generation.data.vocabulary import BOS, PAD
from training.generation.models.att2seq import Att2Seq

LstmState = tuple[Tensor, Tensor]
ComputeLogits = Callable[[Att2Seq, Tensor, Tensor], Tensor]


def _start(model: Att2Seq, conditions: Tensor) -> tuple[Tensor, LstmState]:
    vectors, hidden, cell = model.start(conditions)
    return vectors, (hidden.transpose(0, 1).contiguous(), cell.transpose(0, 1).contiguous())


def _run_decoder(model: Att2Seq, vectors: Tensor, tokens: Tensor, state: LstmState) -> tuple[Tensor, LstmState]:
    outputs, state = model.lstm(model.embed_inputs(tokens, vectors), state)
    return model.output(model.mix(model.attend(outputs, vectors)[0]).tanh()), state


def compute_logits_fused(model: Att2Seq, conditions: Tensor, tokens: Tensor) -> Tensor:
    """As the best public implementation does: one LSTM call per batch."""
    vectors, state = _start(model, conditions)
    return _run_decoder(model, vectors, tokens, state)[0]


def compute_logits_per_token(model: Att2Seq, conditions: Tensor, tokens: Tensor) -> Tensor:
    """As the thesis does: one decoder call per token."""
    vectors, state = _start(model, conditions)
    steps = []
    for column in tokens.split(1, dim=1):
        logits, state = _run_decoder(model, vectors, column, state)
        steps.append(logits)
    return torch.cat(steps, dim=1)


def train_batches(
    model: Att2Seq,
    optimizer: torch.optim.Optimizer,
    compute_logits: ComputeLogits,
    batches: Sequence[dict[str, Tensor]],
    loss_weight: float,
) -> None:
    model.train()
    for batch in batches:
        logits = compute_logits(model, batch["conditions"], batch["tokens"])
        loss = functional.cross_entropy(
            logits.flatten(0, 1), batch["targets"].flatten(), ignore_index=PAD, reduction="sum"
        )
        (loss * loss_weight).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), model.config.clip)
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def decode_greedily(model: Att2Seq, conditions: Tensor, step_count: int) -> list[list[int]]:
    """Every row is decoded for all the steps, to be cut at its end token afterwards."""
    vectors, state = _start(model.eval(), conditions)
    columns = [torch.full_like(conditions[:, :1], BOS)]
    for _ in range(step_count):
        logits, state = _run_decoder(model, vectors, columns[-1], state)
        columns.append(logits.argmax(dim=2))
    return torch.cat(columns[1:], dim=1).tolist()
