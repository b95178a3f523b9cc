"""Compiles the modules that pyproject.toml targets at Python 3.12. Run it with that Python."""

import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]

if sys.version_info[:2] != (3, 12):
    sys.exit(f"expected Python 3.12, but {sys.executable} is {sys.version}")
patterns = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["ruff"]["per-file-target-version"]
files = [file for pattern in patterns for file in ROOT.glob(pattern)]
for file in files:
    compile(file.read_bytes(), file, "exec")
print(f"Compiled {len(files)} modules with Python 3.12")
