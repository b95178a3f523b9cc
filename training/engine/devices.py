"""Selects the device and the precision."""

import os
from contextlib import AbstractContextManager, nullcontext

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list

from derlem_core.allocator import keep_freed_memory


class Device:
    """CUDA, MPS or the CPU, as accelerate selects it, and this process's rank under torchrun."""

    def __init__(self, precision: str = "auto") -> None:
        # Under torchrun, accelerate joins processes that have no GPU only if told to use the CPU.
        is_cpu_cluster = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not torch.cuda.is_available()
        forces_cpu = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes")
        state = PartialState(cpu=is_cpu_cluster or forces_cpu)
        self.process_count: int = state.num_processes
        self.rank: int = state.process_index
        self.is_main = self.rank == 0
        self.torch_device: torch.device = state.device
        self.is_cuda = self.torch_device.type == "cuda"
        if self.torch_device.type == "cpu":
            # Faulting freed blocks in again costs a fifth of each step.
            keep_freed_memory(max_free_bytes=2**30, max_block_bytes=2**28)
            # oneDNN keeps about 8 MB per batch shape of an LSTM, by default for 1,024 shapes.
            os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
        self.dtype = _select_dtype(self.torch_device) if precision == "auto" else torch.float32

    def __str__(self) -> str:
        precision = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}[self.dtype]
        processes = f", {self.process_count} processes" if self.process_count > 1 else ""
        return f"{self.torch_device.type} ({precision}{processes})"

    def broadcast[Value](self, value: Value) -> Value:
        """The main process's value, in every process."""
        shared: Value = broadcast_object_list([value])[0] if self.process_count > 1 else value
        return shared

    def autocast(self, enabled: bool = True) -> AbstractContextManager[object]:
        if self.dtype == torch.float32 or not enabled:
            return nullcontext()
        # A cached cast of a weight would go stale inside a CUDA graph.
        return torch.autocast(self.torch_device.type, self.dtype, cache_enabled=not torch.is_grad_enabled())


def _select_dtype(device: torch.device) -> torch.dtype:
    """bf16 only with hardware support: torch also emulates it, more slowly than it runs fp32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32
