import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]


def test_every_imported_library_is_declared():
    requirements = [*PYPROJECT["project"]["dependencies"], *EXTRAS["cluster"]]
    declared_names = {canonicalize_name(Requirement(text).name) for text in requirements}
    declared_modules = {
        module
        for module, distributions in packages_distributions().items()
        if declared_names.intersection(map(canonicalize_name, distributions))
    }
    packages = PYPROJECT["tool"]["importlinter"]["root_packages"]
    graph = grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)
    imported_modules = {module.partition(".")[0] for module in graph.modules}
    assert imported_modules - {*packages, *sys.stdlib_module_names, *declared_modules} == set()


def test_the_lock_satisfies_every_requirement_and_names_no_host():
    lock = (ROOT / "requirements.lock").read_text()
    assert "://" not in lock
    locked_versions = dict(re.findall(r"^(\S+)==(\S+)", lock, re.M))
    for requirement in map(Requirement, chain(PYPROJECT["project"]["dependencies"], *EXTRAS.values())):
        assert locked_versions[canonicalize_name(requirement.name)] in requirement.specifier, "run `make lock`"
