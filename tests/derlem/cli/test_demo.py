import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_beside_the_users_own_modules_with_no_browser(tmp_path, home):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    working_directory = tmp_path / "work"
    (working_directory / "training").mkdir(parents=True)
    for name in ("db.py", "training/__init__.py"):
        (working_directory / name).write_text("raise SystemExit('shadowed')")
    environment = {"PYTHONPATH": str(tmp_path / "installed"), "DERLEM_BROWSER": "/absent", "OMP_NUM_THREADS": "1"}
    script = Path(sys.executable).with_name("derlem")

    result = subprocess.run(
        [script, "demo"], cwd=working_directory, env=os.environ | environment, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
    assert all(part in result.stdout for part in ("Skipped", "derlem browser", "BLEU-4", "synthetic", "5 of 5: "))
    assert sorted(path.name[:4] for path in (home / "exports").iterdir()) == ["v2.0", "v2.1", "v2.2"]
    metrics = json.loads(next(home.glob("runs/*/metrics.json")).read_text())
    assert metrics["synthetic"]
    assert metrics["bleu4"] > metrics["baselines"]["random_training_review"]["bleu4"]
    assert not [p for p in psutil.process_iter(["cmdline"]) if str(home) in " ".join(p.info["cmdline"] or ())]
