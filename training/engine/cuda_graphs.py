"""Replays a function from CUDA graphs. A training step of a small model is bound by kernel launches otherwise."""

import gc
from collections.abc import Callable

import torch
from torch import Tensor

from training.errors import TrainingError


class GraphCache:
    """One graph per function and argument shape. The graphs share a memory pool, since only one runs at a time."""

    def __init__(self) -> None:
        gc.collect()  # the destruction of an earlier graph during a capture would invalidate that capture
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()

    def wrap(self, function: Callable[..., None]) -> Callable[..., None]:
        """`function` takes tensors and hashable constants, and writes its results to tensors that outlive it.

        The first call with each shape runs eagerly, which initializes the libraries, and is then captured without
        running again. So every call has exactly one effect, and draws the same random numbers as an eager call.
        """
        graphs: dict[tuple[object, ...], tuple[torch.cuda.CUDAGraph, list[object]]] = {}

        def replay(*arguments: object) -> None:
            key = tuple(value.shape if isinstance(value, Tensor) else value for value in arguments)
            if key not in graphs:
                inputs = [value.clone() if isinstance(value, Tensor) else value for value in arguments]
                graphs[key] = self._run_and_capture(lambda: function(*inputs)), inputs
                return
            graph, inputs = graphs[key]
            for static, value in zip(inputs, arguments, strict=True):
                if isinstance(static, Tensor) and isinstance(value, Tensor):
                    static.copy_(value)
            graph.replay()

        return replay

    def _run_and_capture(self, call: Callable[[], None]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            call()
            self._stream.synchronize()
            # `torch.cuda.graph` would also empty the allocator's cache before every capture.
            graph.capture_begin(pool=self._pool)
            try:
                try:
                    call()
                finally:
                    graph.capture_end()
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:
                raise TrainingError(
                    f"The model's step can't be captured in a CUDA graph. Set cuda_graphs=false. ({error!s:.200})"
                ) from error
        torch.cuda.current_stream().wait_stream(self._stream)
        return graph
