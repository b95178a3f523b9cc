import ctypes
import sys
from types import SimpleNamespace

import pytest

from training.errors import TrainingError
from training.recommendation import lightgbm_runtime
from training.recommendation.lightgbm_runtime import import_lightgbm


@pytest.fixture(autouse=True)
def macos(monkeypatch):
    monkeypatch.setattr(lightgbm_runtime, "sys", SimpleNamespace(platform="darwin"))


def test_lightgbm_is_limited_to_one_thread_on_macos():
    library = import_lightgbm().libpath._LIB
    thread_limit = ctypes.c_int()
    library.LGBM_GetMaxThreads(ctypes.byref(thread_limit))
    if sys.platform != "darwin":
        library.LGBM_SetMaxThreads(-1)
    assert thread_limit.value == 1


def test_a_missing_libomp_is_reported_with_its_remedy(tmp_path, monkeypatch):
    (tmp_path / "lightgbm.py").write_text("raise OSError('Library not loaded: @rpath/libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    with pytest.raises(TrainingError, match="brew install libomp"):
        import_lightgbm()
