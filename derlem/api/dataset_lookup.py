"""Resolves a path, name or version to an export directory. It reads only manifests, so it needs no database."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from derlem.api.requests import PathOrName
from derlem_core.errors import DerlemError, NotFoundError
from derlem_core.manifest import MANIFEST_FILENAME, Manifest, ManifestError, read_manifest

# Manifests of derlem 0.1.0 have no `modified`. These are the hashes of its unmodified recipes, in every language.
_RELEASED_RECIPE_HASHES = {
    "v2.0": ("1a976f7a59e2",),
    "v2.1": ("bcb24951298e",),
    "v2.2": ("51c618707ef2", "1149791cfc42", "f3df7776b586"),
    "v3.0": ("685e2e1f7810", "d546d57eadfe", "b6303bc82ad3"),
}
_MAX_SUGGESTED_NAMES = 8


def find_export(exports_directory: Path, reference: PathOrName, source: str | None = None) -> Path:
    """`reference` is a directory, an export's name, or a version such as `v2.2` for its newest export (of `source`).

    A version resolves to an export of a modified recipe only if the unmodified recipe has none.
    """
    text = os.fspath(reference)
    directory = Path(text).expanduser()
    candidates = [path for path in (directory, exports_directory / text) if (path / MANIFEST_FILENAME).is_file()]
    for candidate in candidates:
        if _try_read_manifest(candidate):
            return candidate.resolve()

    manifests = _read_manifests(exports_directory)
    if source:
        manifests = {path: manifest for path, manifest in manifests.items() if _join_sources(manifest) == source}
    if path := _find_newest_of_version(manifests, text):
        return path
    if candidates:
        return candidates[0].resolve()  # the code that opens it reports the damage
    if directory.is_dir():
        raise NotFoundError(f"{text} is not an export: it has no {MANIFEST_FILENAME}")
    newest_names = ", ".join(path.name for path in list(manifests)[-_MAX_SUGGESTED_NAMES:])
    remedy = f"the newest are {newest_names}" if newest_names else "make one with `derlem export`"
    of_source = f" of {source}" if source else ""
    raise NotFoundError(f"no export {text!r}{of_source} here or in {exports_directory}; {remedy}")


def _find_newest_of_version(manifests: dict[Path, Manifest], version: str) -> Path | None:
    paths = [
        path
        for path, manifest in manifests.items()
        if manifest.recipe.get("name") == version and not manifest.links_only
    ]
    paths = [path for path in paths if not _is_modified(manifests[path].recipe)] or paths
    sources_by_name = {path.name: _join_sources(manifests[path]) for path in paths}
    if len(set(sources_by_name.values())) > 1:
        choices = ", ".join(f"{name} ({sources})" for name, sources in sources_by_name.items())
        raise DerlemError(f"{version} was exported from different sources; name one of {choices}")
    return paths[-1] if paths else None


def _join_sources(manifest: Manifest) -> str:
    return " + ".join(source.name for source in manifest.sources)


def _read_manifests(exports_directory: Path) -> dict[Path, Manifest]:
    """Oldest first, by modification time. A manifest has no timestamp, since equal exports must have equal bytes."""
    entries = []
    for path in exports_directory.glob("[!.]*"):
        with suppress(OSError):  # it may be removed concurrently
            if manifest := _try_read_manifest(path):
                entries.append(((path / MANIFEST_FILENAME).stat().st_mtime_ns, path, manifest))
    return {path: manifest for _, path, manifest in sorted(entries, key=lambda entry: entry[0])}


def _try_read_manifest(directory: Path) -> Manifest | None:
    """A foreign or damaged manifest must not hide the other exports."""
    try:
        return read_manifest(directory)
    except (ManifestError, OSError):
        return None


def _is_modified(recipe: dict[str, Any]) -> bool:
    if "modified" in recipe:
        return bool(recipe["modified"])
    hashes = _RELEASED_RECIPE_HASHES.get(recipe["name"])
    return hashes is not None and not str(recipe.get("hash")).startswith(hashes)
