"""Saves and loads the NumPy arrays of a model as safetensors, without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError
from scipy import sparse

from training.errors import TrainingError
from training.runs import WEIGHTS, Run

Array = NDArray[Any]
Arrays = dict[str, Array]


def save_arrays(run: Run, arrays: Mapping[str, Array], filename: str = WEIGHTS) -> None:
    contiguous_arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    run.write_file(filename, safetensors.numpy.save(contiguous_arrays))


def load_arrays(run: Run, filename: str = WEIGHTS) -> Arrays:
    path = run.path / filename
    if not path.is_file():
        raise TrainingError(f"Run {run.name} has no {filename}. Finish its training, or train it again.")
    try:
        return safetensors.numpy.load_file(path)
    except SafetensorError as error:
        raise TrainingError(f"{path} is damaged: {error}") from error


def pack_sparse_matrix(name: str, matrix: sparse.csr_array) -> Arrays:
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": np.array(matrix.shape)}
    return {f"{name}/{part}": value for part, value in parts.items()}


def unpack_sparse_matrix(name: str, arrays: Arrays) -> sparse.csr_array:
    data, indices, indptr, shape = (arrays[f"{name}/{part}"] for part in ("data", "indices", "indptr", "shape"))
    return sparse.csr_array((data, indices, indptr), shape=tuple(shape))
