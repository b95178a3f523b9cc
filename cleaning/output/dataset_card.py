"""Renders an export's dataset card (README.md), and provides the variables that its other documents share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cleaning.output.rendering import render_template
from cleaning.recipe import STEPS, compute_fingerprint
from cleaning.text.steps import ResolvedStep
from derlem_core.counts import format_count
from derlem_core.manifest import Manifest, SourceRecord, StepCount

_HUB_LICENSE = re.compile(r"mit|apache-2\.0|cc0-1\.0|odbl|odc-by|pddl|cc-by(-nc)?(-sa|-nd)?-4\.0|cc-by(-sa)?-3\.0")
_HUB_SIZE_CATEGORIES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B")


def render_card(manifest: Manifest, columns: Mapping[str, str], findings: Sequence[str], *, has_report: bool) -> str:
    digit_count = len(str(manifest.review_count))
    variables = build_template_variables(manifest) | {
        "data_checksum": compute_fingerprint(manifest.data_checksums),
        "columns": columns,
        "findings": findings,
        "has_report": has_report,
        "size_category": _HUB_SIZE_CATEGORIES[max(0, digit_count - 3)],
        "hub_license": get_hub_license(manifest.recipe["card"]["license"]),
        "citation": format_citation(manifest),
    }
    return render_template("card.md.jinja", variables)


def build_template_variables(manifest: Manifest) -> dict[str, Any]:
    """The manifest's fields, and the descriptions that both the card and the report show."""
    steps = zip(manifest.recipe["steps"], manifest.counts, strict=True)
    return dict(manifest) | {
        "title": get_title(manifest),
        "review_count": manifest.review_count,
        "steps": [_describe_step(step, count) for step, count in steps],
        "split_description": _describe_split(manifest),
        "format_source_flags": _format_source_flags,
        "format_collection_dates": _format_collection_dates,
    }


def get_title(manifest: Manifest) -> str:
    return manifest.recipe["card"]["title"] or f"{' + '.join(manifest.source_names)} reviews, {manifest.name}"


def format_citation(manifest: Manifest) -> str:
    """A BibTeX entry."""
    card: Mapping[str, Any] = manifest.recipe["card"]
    fields = {
        "title": _escape_bibtex(get_title(manifest)),
        "author": _escape_bibtex(" and ".join(card["authors"])),
        "year": card["year"],
        "doi": card["doi"] and re.sub(r"[{}`]", "", card["doi"]),
        "url": re.sub(r"[{}`]", "", card.get("url") or ""),
        "note": f"Version {_escape_bibtex(manifest.name)}, made with derlem",
    }
    citation_key = re.sub(r"[^A-Za-z0-9.-]", "-", manifest.name)
    body = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items() if value)
    return f"@misc{{{citation_key},\n{body}}}"


def _escape_bibtex(text: str) -> str:
    words = re.sub(r"[{}\\`]", "", text).split()
    return re.sub(r"([&%$#_])", r"\\\1", " ".join(words))


def get_hub_license(license_name: str | None) -> str:
    if not license_name:
        return "unknown"
    license_id = "-".join(license_name.lower().split())
    return license_id if _HUB_LICENSE.fullmatch(license_id) else "other"


def _describe_step(step: ResolvedStep, count: StepCount) -> dict[str, Any]:
    name = step["name"]
    settings = [
        f"{key}: {format_count(len(value), 'entry', 'entries')}"
        if isinstance(value, dict | list)
        else f"{key} = {value}"
        for key, value in step["settings"].items()
        if value is not None and key != "waive_if_sparse"
    ]
    description = STEPS[name].description if name in STEPS else "keeps the published reviews"
    return {
        "name": name,
        "description": "a function of the dataset's authors" if step["kind"] == "custom" else description,
        "settings": ", ".join(settings),
        "input_count": count.input_count,
        "output_count": count.output_count,
        "changed_count": count.changed,
        "dropped_count": count.dropped_count,
    }


def _format_source_flags(source: SourceRecord) -> str:
    flags = {
        "synthetic": source.synthetic,
        "editorial": source.editorial,
        "own split": source.own_split,
        "too few reviews per item for min_item_reviews": source.item_minimum_waived,
    }
    return ", ".join(label for label, is_set in flags.items() if is_set)


def _format_collection_dates(source: SourceRecord) -> str:
    dates = dict.fromkeys(date for date in (source.collected_from, source.collected_until) if date)
    return " to ".join(dates) or "unknown"


def _describe_split(manifest: Manifest) -> str:
    split = manifest.recipe["split"]
    if split["by"] == "time":
        return f"Split by date: validation starts on {split['validation_from']} and test on {split['test_from']}."
    sentences = [
        f"Split by a hash of each {split['by']}'s identity, with {split['validation_share']:.0%} for validation "
        f"and {split['test_share']:.0%} for test, so no review changes its split as the corpus grows."
    ]
    if split["by"] == "user" and split["version"] > 1:
        sentences.append("A user with no id is identified by name.")
    if split["by"] == "review" and any(source.own_split for source in manifest.sources):
        sentences.append("A source's own split is kept; if it has no validation split, one is held out from train.")
    return " ".join(sentences)
