import sys

import pytest
import torch

from training.device_diagnosis import explain_missing_gpu

OLD_DRIVER_ERROR = "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU driver"


@pytest.fixture
def cuda_build_without_gpu(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for backend in (torch.cuda, torch.backends.mps, torch.xpu):
        monkeypatch.setattr(backend, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_there_is_an_explanation_exactly_when_torch_has_no_gpu():
    assert (explain_missing_gpu() is None) == torch.accelerator.is_available()


@pytest.mark.parametrize(
    ("cuda_error", "expected"),
    [
        (OLD_DRIVER_ERROR, "update the driver"),
        ("Found no NVIDIA driver on your system.", "install its driver"),
        ("CUDA unknown\nerror", "CUDA failed to initialize: CUDA unknown error"),
    ],
)
def test_cuda_initialization_errors_are_explained(cuda_build_without_gpu, monkeypatch, cuda_error, expected):
    def raise_cuda_error():
        raise RuntimeError(cuda_error)

    monkeypatch.setattr(torch.cuda, "init", raise_cuda_error)
    assert expected in explain_missing_gpu()


def test_hidden_devices_are_explained(cuda_build_without_gpu, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES='' hides every GPU" in explain_missing_gpu()


def test_a_cpu_build_is_explained(cuda_build_without_gpu, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert "is a CPU build" in explain_missing_gpu()
