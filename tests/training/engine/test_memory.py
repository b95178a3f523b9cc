import subprocess
import sys

import pytest

SCRIPT = """
import resource, torch
from training.engine.devices import Device

Device("fp32")
lstm = torch.nn.LSTM(320, 512, batch_first=True)
with torch.no_grad():
    for width in range(2, 122):
        lstm(torch.zeros(1, width, 320))
        if width in (50, 121):
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has another unit")
def test_memory_does_not_grow_with_the_number_of_batch_shapes(monkeypatch):
    monkeypatch.delenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY", raising=False)
    monkeypatch.setenv("ACCELERATE_USE_CPU", "true")
    output = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    early_megabytes, late_megabytes = map(int, output.split())
    assert late_megabytes - early_megabytes < 80
