"""An export's metadata in Croissant 1.0, the format that dataset search engines and loaders read."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from cleaning.output import dataset_card
from derlem_core.manifest import DATA_DIRECTORY, Manifest

_CROISSANT_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform "
    "equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
} | {term: f"cr:{term}" for term in _CROISSANT_TERMS.split()}
_DATA_TYPES = {
    "predicted_rating": "sc:Float",
    "rating": "sc:Float",
    "rating_max": "sc:Float",
    "date": "sc:Date",
    "time": "sc:Time",
    "helpful": "sc:Integer",
    "verified": "sc:Boolean",
}
_LIST_COLUMNS = ("helpful", "categories")
_PARQUET_MEDIA_TYPE = "application/x-parquet"


def build_metadata(manifest: Manifest, columns: Mapping[str, str]) -> dict[str, Any]:
    """Croissant requires `creator`, `license`, `url` and `datePublished`, so each has a fallback."""
    if manifest.annotation:  # `topics` is a struct, and declaring it as text makes loaders fail
        columns = {name: description for name, description in columns.items() if name != "topics"}
    card = manifest.recipe["card"]
    title = dataset_card.get_title(manifest)
    description = card["description"] or title
    if manifest.synthetic:
        description += " It holds synthetic reviews."
    checksums = manifest.data_checksums
    filenames_by_split = {
        split: [name for name in checksums if name.startswith(f"{DATA_DIRECTORY}/{split}-")]
        for split, review_count in manifest.splits.items()
        if review_count
    }
    creators = [{"@type": "sc:Person", "name": author} for author in card["authors"]]
    doi_url = card["doi"] and f"https://doi.org/{card['doi']}"
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest.name,
        "alternateName": title,
        "description": description,
        "inLanguage": manifest.language,
        "creator": creators or [{"@type": "sc:Organization", "name": card.get("publisher") or "Unknown"}],
        "license": card["license"] or "unknown",
        "url": card.get("url") or doi_url or f"urn:derlem:{quote(manifest.name)}",
        "identifier": doi_url,
        "datePublished": _get_publication_date(manifest),
        "isBasedOn": [source.url for source in manifest.sources if source.url],
        "citeAs": dataset_card.format_citation(manifest),
        "distribution": [
            *(_build_file_object(name, checksum) for name, checksum in checksums.items()),
            *(_build_file_set(split) for split, filenames in filenames_by_split.items() if len(filenames) > 1),
        ],
        "recordSet": [_build_record_set(split, filenames, columns) for split, filenames in filenames_by_split.items()],
    }
    return {key: value for key, value in metadata.items() if value}


def _get_publication_date(manifest: Manifest) -> str | None:
    """The upload's date, or else the last crawl's or import's, unless the recipe's `year` is another."""
    card = manifest.recipe["card"]
    date = card.get("published") or max(source.collected_until or "" for source in manifest.sources)
    if card["year"] and not date.startswith(str(card["year"])):
        return f"{card['year']}-01-01"
    return date or None


def _build_file_object(name: str, checksum: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": name,
        "encodingFormat": _PARQUET_MEDIA_TYPE,
        "sha256": checksum,
    }


def _build_file_set(split: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileSet",
        "@id": f"{split}-files",
        "name": f"{split}-files",
        "encodingFormat": _PARQUET_MEDIA_TYPE,
        "includes": f"{DATA_DIRECTORY}/{split}-*.parquet",
    }


def _build_record_set(split: str, filenames: list[str], columns: Mapping[str, str]) -> dict[str, Any]:
    # Croissant has no set of checksummed files: a loader checks a split's checksum only if it reads one FileObject.
    source: dict[str, Any] = {"fileSet": {"@id": f"{split}-files"}}
    if len(filenames) == 1:
        source = {"fileObject": {"@id": filenames[0]}}
    fields = [_build_field(split, column, description, source) for column, description in columns.items()]
    return {"@type": "cr:RecordSet", "@id": split, "name": split, "key": {"@id": f"{split}/review_id"}, "field": fields}


def _build_field(split: str, column: str, description: str, source: dict[str, Any]) -> dict[str, Any]:
    field: dict[str, Any] = {
        "@type": "cr:Field",
        "@id": f"{split}/{quote(column)}",
        "name": column,
        "description": description,
        "dataType": _DATA_TYPES.get(column, "sc:Text"),
        "source": source | {"extract": {"column": column}},
    }
    if column in _LIST_COLUMNS:
        field["repeated"] = True
    return field
