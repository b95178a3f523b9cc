"""Reads the DERLEM_* Scrapy settings that several components share. docs/crawling.md lists them."""

import math
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from scrapy.settings import BaseSettings

from crawler.errors import CrawlerError
from db.connection import Database, open_database
from derlem_core.home import DEFAULT_HOME

DEFAULT_DELAY_SECONDS = 1.0


def get_number(settings: BaseSettings, name: str) -> float | None:
    value = settings.get(name)
    if value is None:
        return None
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise CrawlerError(f"{name} must be a number that is 0 or more, not {value!r}")
    return number


def get_delay(settings: BaseSettings) -> float:
    delay = get_number(settings, "DERLEM_DELAY")
    return DEFAULT_DELAY_SECONDS if delay is None else delay


def open_configured_database(settings: BaseSettings) -> AbstractContextManager[Database]:
    """Opens the database that the settings name, or else the one that the command line would use."""
    if database := settings.get("DERLEM_DATABASE"):
        if not isinstance(database, Database):
            raise CrawlerError("DERLEM_DATABASE must be an open Database object: for a URL, set DERLEM_DATABASE_URL")
        return nullcontext(database)
    home = settings.get("DERLEM_HOME") or os.environ.get("DERLEM_HOME") or DEFAULT_HOME
    url = settings.get("DERLEM_DATABASE_URL") or os.environ.get("DERLEM_DATABASE_URL")
    return open_database(Path(home).expanduser().resolve(), url)
