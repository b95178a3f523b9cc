"""Widget definitions: TOML files with the public API of a shop's review service. docs/json.md describes the keys."""

from functools import cache
from pathlib import Path

from pydantic import ValidationError

from crawler.errors import CrawlerError
from crawler.site_definitions import JsonApi, describe_validation_error
from derlem_core.toml_files import TomlError, read_toml

_BUILT_IN_DIRECTORY = Path(__file__).parent / "widgets"


def load_widgets(sites: Path | None) -> dict[str, JsonApi]:
    """Returns the definitions by method, such as `widget:yotpo`."""
    return _load_built_in_widgets() | load_user_widgets(sites)


def load_user_widgets(sites: Path | None) -> dict[str, JsonApi]:
    """A file in `sites/widgets` adds a widget, or replaces keys of the built-in one of the same name."""
    paths = sorted((sites / "widgets").glob("*.toml")) if sites else []
    return {f"widget:{path.stem}": _load_widget(_BUILT_IN_DIRECTORY / path.name, path) for path in paths}


@cache
def _load_built_in_widgets() -> dict[str, JsonApi]:
    return {f"widget:{path.stem}": _load_widget(path) for path in sorted(_BUILT_IN_DIRECTORY.glob("*.toml"))}


def _load_widget(*paths: Path) -> JsonApi:
    try:
        table = {key: value for path in paths if path.exists() for key, value in read_toml(path).items()}
        widget = JsonApi.model_validate(table)
    except TomlError as error:
        raise CrawlerError(str(error)) from None
    except ValidationError as error:
        raise CrawlerError(f"{paths[-1]}: {describe_validation_error(error)}") from None
    if not (widget.url and widget.parameters):
        raise CrawlerError(f"{paths[-1]}: a widget needs `url`, and `[parameters]` that identify the product on a page")
    return widget
