"""Imports LightGBM so that its OpenMP runtime can share a process with torch's."""

import sys
from types import ModuleType

from training.errors import TrainingError


def import_lightgbm() -> ModuleType:
    is_macos = sys.platform == "darwin"
    if is_macos:
        # torch bundles one libomp and LightGBM links Homebrew's. With both loaded, the worker threads of either
        # library can segfault. The reported workaround is to load torch first and run LightGBM on one thread.
        import torch  # noqa: F401
    try:
        import lightgbm
    except OSError as error:
        remedy = "run `brew install libomp`" if is_macos else "install libgomp (libgomp1 on Debian and Ubuntu)"
        raise TrainingError(f"LightGBM can't load its OpenMP runtime: {remedy} ({error})") from error
    if is_macos:
        # Unlike `num_threads`, this C API call also covers loading a model and building a dataset.
        lightgbm.libpath._LIB.LGBM_SetMaxThreads(1)
    return lightgbm
