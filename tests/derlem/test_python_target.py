import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
# import-linter keeps `training` from importing more of the project than these do.
LIST_MODULE_FILES = """
import sys
import cleaning.text, derlem.cli, derlem.api.project, derlem.shadowing
for name, module in list(sys.modules.items()):
    if name.partition(".")[0] in sys.argv[1:]:
        print(module.__file__)
"""


def test_every_module_that_the_train_command_imports_targets_python_312():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    targeted_files = {file for pattern in tools["ruff"]["per-file-target-version"] for file in ROOT.glob(pattern)}
    command = [sys.executable, "-c", LIST_MODULE_FILES, *tools["importlinter"]["root_packages"]]
    imported_files = set(map(Path, subprocess.check_output(command, cwd=ROOT, text=True).splitlines()))
    assert ROOT / "derlem/api/training.py" in imported_files
    assert imported_files - targeted_files == set()
