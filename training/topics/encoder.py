"""Sentence embeddings from a pretrained encoder: int8 on the CPU, and half precision on a GPU."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from derlem_core.allocator import keep_freed_memory
from derlem_core.locks import lock_path
from training.arrays import Array
from training.errors import TrainingError

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MODEL_FILENAMES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
_MAX_TOKENS = 96
_CPU_BATCH_TOKENS = 512  # larger batches are slower, since their activations exceed the L2 cache
_GPU_BATCH_TOKENS = 32_768
_DEVICE_DIRECTORY = Path("/dev")
# NVIDIA, Jetson, WSL, ROCm, Intel's GPUs, and the kernel's class of other accelerators.
_GPU_DEVICE_PATTERNS = ("nvidia*", "nvhost*", "nvgpu", "dxg", "kfd", "dri", "accel*")

_TokenBatch = list[list[int]]


class Encoder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Identifies the weights, in cache keys."""

    def encode(self, texts: Sequence[str]) -> Array:
        """One unit vector per text. `texts` is not empty."""


def normalize_rows(vectors: Array) -> Array:
    """A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


class PretrainedEncoder:
    """A BERT-style model with mean pooling, by Hub name or directory. Its weights are loaded on first use."""

    def __init__(self, name: str = DEFAULT_ENCODER) -> None:
        self._name = name

    @cached_property
    def fingerprint(self) -> str:
        weights_path = (self._directory / "model.safetensors").resolve()
        weights_stat = weights_path.stat()
        identity = f"{weights_path}:{weights_stat.st_size}:{weights_stat.st_mtime_ns}"
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    def encode(self, texts: Sequence[str]) -> Array:
        token_ids = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]
        order = np.argsort([len(ids) for ids in token_ids], kind="stable")
        sorted_vectors = np.concatenate(self._backend([token_ids[index] for index in order]))
        return normalize_rows(sorted_vectors[np.argsort(order)])

    @cached_property
    def _directory(self) -> Path:
        directory = Path(self._name).expanduser()
        if not directory.is_dir():
            return _download_model(self._name)
        for filename in _MODEL_FILENAMES:
            if not (directory / filename).is_file():
                raise TrainingError(f"the encoder in {directory} has no {filename}")
        return directory

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._directory / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        return tokenizer

    @cached_property
    def _backend(self) -> Callable[[_TokenBatch], list[Array]]:
        device = _find_accelerator()
        try:
            if device is None:
                return _load_int8_backend(self._directory, self.fingerprint)
            return load_torch_backend(self._directory, device)
        except (OSError, ValueError, RuntimeError) as error:
            raise TrainingError(f"can't load the encoder {self._name!r}: {error!s:.300}") from error


def _find_accelerator() -> Any:
    """torch's device, or None for the CPU. Importing torch takes seconds, so it is skipped if Linux shows no GPU."""
    if sys.platform == "linux" and not any(any(_DEVICE_DIRECTORY.glob(pattern)) for pattern in _GPU_DEVICE_PATTERNS):
        return None
    from training.engine.devices import Device

    device = Device().torch_device
    return None if device.type == "cpu" else device


def _download_model(name: str) -> Path:
    """A model that is already in the Hub's cache needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(name, filename) for filename in _MODEL_FILENAMES]
        if not all(isinstance(path, str) for path in paths):
            paths = [hf_hub_download(name, filename) for filename in _MODEL_FILENAMES]
    except Exception as error:  # the Hub client lets its HTTP library's errors through, and they share no base class
        raise TrainingError(
            f"can't download the encoder {name!r}: {error!s:.300}. Retry, or give --encoder a directory that holds it"
        ) from error
    return Path(str(paths[0])).parent


def _split_batches(sorted_token_ids: _TokenBatch, max_token_count: int) -> Iterator[_TokenBatch]:
    """`max_token_count` includes padding."""
    start = 0
    for end, ids in enumerate(sorted_token_ids):
        if (end - start + 1) * len(ids) > max_token_count and end > start:
            yield sorted_token_ids[start:end]
            start = end
    yield sorted_token_ids[start:]


def _load_int8_backend(directory: Path, fingerprint: str) -> Callable[[_TokenBatch], list[Array]]:
    """CTranslate2 quantizes each token's activations separately, so an embedding doesn't depend on its batch."""
    import ctranslate2

    keep_freed_memory(max_free_bytes=2**30, max_block_bytes=2**28)  # every batch allocates its activations
    # One single-threaded replica per core. They share their weights, and never wait for each other.
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    model_path = str(_convert_to_int8(directory, fingerprint))
    model = ctranslate2.Encoder(model_path, compute_type="int8", inter_threads=core_count, intra_threads=1)

    def embed_batch(batch: _TokenBatch) -> Array:
        hidden_states = np.array(model.forward_batch(batch).last_hidden_state)
        return np.stack([states[: len(ids)].mean(axis=0) for states, ids in zip(hidden_states, batch, strict=True)])

    def embed(sorted_token_ids: _TokenBatch) -> list[Array]:
        with ThreadPoolExecutor(core_count) as pool:
            return list(pool.map(embed_batch, _split_batches(sorted_token_ids, _CPU_BATCH_TOKENS)))

    return embed


def _convert_to_int8(directory: Path, fingerprint: str) -> Path:
    """Converts once per machine. The result holds no user data, so it is kept with the Hub's cache."""
    from huggingface_hub import cached_assets_path

    parent_directory = cached_assets_path("derlem", "encoders", "int8")
    output_directory = parent_directory / fingerprint
    with lock_path(parent_directory):
        if not output_directory.is_dir():
            from ctranslate2.converters import TransformersConverter

            _import_transformers()
            partial_directory = parent_directory / "partial"
            TransformersConverter(str(directory)).convert(str(partial_directory), quantization="int8", force=True)
            partial_directory.rename(output_directory)
    return output_directory


def load_torch_backend(directory: Path, device: Any) -> Callable[[_TokenBatch], list[Array]]:
    import torch
    from torch.nn.utils.rnn import pad_sequence

    dtype = torch.float32 if device.type == "cpu" else torch.float16
    model = _import_transformers().AutoModel.from_pretrained(directory, use_safetensors=True, dtype=dtype)
    model.to(device).eval()

    @torch.inference_mode()
    def embed_batch(batch: _TokenBatch) -> Array:
        token_ids = pad_sequence([torch.tensor(ids) for ids in batch], batch_first=True, padding_value=-1).to(device)
        mask = token_ids >= 0
        hidden_states = model(input_ids=token_ids.clamp(min=0), attention_mask=mask).last_hidden_state.float()
        return np.asarray(((hidden_states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)).cpu().numpy())

    return lambda sorted_token_ids: list(map(embed_batch, _split_batches(sorted_token_ids, _GPU_BATCH_TOKENS)))


def _import_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
