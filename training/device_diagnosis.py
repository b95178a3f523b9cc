"""Explains why torch runs on the CPU."""

import os
import platform
import shutil
import sys
import warnings

import torch


def explain_missing_gpu() -> str | None:
    """The cause and its remedy in one line, or None if torch can use a GPU."""
    with warnings.catch_warnings(action="ignore"):  # `torch.cuda.init` raises the same text below
        if torch.cuda.is_available() or torch.backends.mps.is_available() or torch.xpu.is_available():
            return None
    if sys.platform == "darwin":
        return (
            f"torch {torch.__version__} can't use Metal on this Mac ({platform.machine()}, "
            f"macOS {platform.mac_ver()[0]}): it needs Apple silicon, an arm64 Python and a recent macOS"
        )
    if not torch.backends.cuda.is_built():
        remedy = ": reinstall torch's CUDA build to use the NVIDIA GPU" if shutil.which("nvidia-smi") else ""
        return f"torch {torch.__version__} is a CPU build{remedy}"
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible_devices in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible_devices!r} hides every GPU: unset it to use one"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return _explain_cuda_error(" ".join(str(error).split()), visible_devices)
    return f"torch {torch.__version__} initialized CUDA but found no device"


def _explain_cuda_error(message: str, visible_devices: str | None) -> str:
    """`message` comes from c10/cuda/CUDAFunctions.cpp, which has no error type for each cause."""
    if "no NVIDIA driver" in message:
        return "no NVIDIA driver was found: if this machine has an NVIDIA GPU, install its driver"
    if "too old" in message:
        return (
            f"the NVIDIA driver is too old for torch {torch.__version__}, which is built for CUDA "
            f"{torch.version.cuda}: update the driver, or install a torch build for the CUDA version that "
            "nvidia-smi prints"
        )
    selection = "" if visible_devices is None else f" with CUDA_VISIBLE_DEVICES={visible_devices!r}"
    return f"CUDA failed to initialize{selection}: {message}"
