"""Resolves a crawl's target to a plan, and to the source that stores its reviews."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawler import hosts, site_definitions, urls
from crawler.plan import Plan
from db import sources
from db.connection import Connection
from derlem.settings import Settings
from derlem_core.errors import DerlemError


class ResolvedPlan:
    """A validated plan, and the name of its source."""

    def __init__(
        self,
        settings: Settings,
        plan: Plan,
        source_name: str | None,
        language: str | None,
        *,
        has_url_file: bool = False,
    ) -> None:
        self._dispatchers = hosts.split_plan(plan, settings.sites, language)
        self.has_url_file = has_url_file
        self.plan = plan
        self.base_url = self._dispatchers[0].base_url
        self.source_name = source_name or self._dispatchers[0].source_name

    def check_schedules(self, conn: Connection) -> None:
        """A schedule repeats its source's plan, so a crawl must not change the plan of a scheduled source."""
        query = "SELECT plan FROM source WHERE name = %s AND id IN (SELECT source_id FROM schedule)"
        if any(Plan(**stored_plan) != self.plan for (stored_plan,) in conn.execute(query, [self.source_name])):
            raise DerlemError(
                f"{self.source_name} is scheduled with another address or other filters, which this would change: "
                f"repeat its crawl with --source {self.source_name} alone, store under another --source, "
                "or remove its schedules"
            )

    def ensure_source(self, conn: Connection) -> sources.Source:
        """Creates the source if necessary, and stores the plan in it."""
        self.check_schedules(conn)
        return hosts.ensure_source(conn, self.source_name, self.plan, self._dispatchers)


def resolve_plan(
    conn: Connection,
    settings: Settings,
    target: str | None,
    source_name: str | None,
    language: str | None,
    changes: Mapping[str, Any],
    more_targets: Sequence[str] = (),
) -> ResolvedPlan:
    """`target` is a site, a definition's file, a URL, a file of URLs or a source. Without it, the stored plan is used.

    The non-empty values of `changes` replace those fields of the plan.
    """
    name = target or source_name
    if not name:
        raise DerlemError("name what to crawl: a site from `derlem sites`, a .toml definition, or a URL")
    if more_targets and not target:
        raise DerlemError("more_targets needs a first `target`")
    site_names = site_definitions.list_sites(settings.sites)
    if not target:
        source: sources.Source | None = sources.get_source(conn, name)
    elif more_targets or target in site_names:
        source = None
    else:
        source = sources.find_source(conn, name)

    url_files: dict[str, list[str]] = {}
    if source:
        plan = get_stored_plan(source)
        source_name = source_name or source.name
    else:
        names = [name, *more_targets]
        url_files = {
            name: _read_url_file(Path(name)) for name in names if name not in site_names and _is_url_file(name)
        }
        first, *others = dict.fromkeys(url for name in names for url in url_files.get(name) or [_resolve_path(name)])
        plan = Plan(first, more_targets=others)
        if name in url_files:
            source_name = source_name or re.sub(r"[^\w.-]+", "-", Path(name).stem).strip(".-")
    given_changes: dict[str, Any] = {name: value for name, value in changes.items() if value or value is False}
    plan = replace(plan, **given_changes)
    if changes.get("base_url"):
        plan = replace(plan, public_only=False)
    return ResolvedPlan(settings, plan, source_name, language, has_url_file=bool(url_files))


def _is_url_file(name: str) -> bool:
    return "://" not in name and not name.endswith(".toml") and (name.endswith(".txt") or Path(name).is_file())


def _resolve_path(name: str) -> str:
    """The next crawl may start in another directory."""
    return str(Path(name).resolve()) if name.endswith(".toml") and "://" not in name else name


def _read_url_file(path: Path) -> list[str]:
    """Reads one URL per line. Blank lines, and those that start with `#`, are skipped."""
    try:
        if path.stat().st_size > hosts.MAX_TARGETS * urls.MAX_LENGTH:
            raise DerlemError(f"{path} is too large for a list of up to {hosts.MAX_TARGETS:,} URLs")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise DerlemError(f"{path} can't be read as a UTF-8 list of URLs: {error}") from None
    file_urls = []
    for line_number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if len(line.split()) > 1 or not urls.resolve_url(line, ""):
            raise DerlemError(f"{path}:{line_number}: {line[:100]!r} is not an http or https URL")
        file_urls.append(line)
    if not file_urls:
        raise DerlemError(f"{path} has no URL: list one on each line")
    return file_urls


def get_stored_plan(source: sources.Source) -> Plan:
    if not source.plan:
        raise DerlemError(f"{source.name} was imported, so it has no site to crawl: name one")
    return Plan(**source.plan)


def ensure_public_source(
    conn: Connection, settings: Settings, target: str, source_name: str | None, language: str | None
) -> str:
    from crawler.middlewares.scope import get_origin, is_public, parse_literal_address  # it imports Scrapy

    site_names = sorted(site_definitions.list_sites(settings.sites))
    if "://" not in target and target not in site_names:
        raise DerlemError(f"there is no site {target!r}: give one of {', '.join(site_names)}")
    resolved = ResolvedPlan(settings, Plan(target, public_only=True), source_name, language)
    # This only refuses early. The crawler checks the resolved address at each connection.
    host = get_origin(resolved.base_url)[0].rstrip(".")
    address = parse_literal_address(host)
    if host.rpartition(".")[2] == "localhost" or (address and not is_public(address)):
        raise DerlemError(f"{host} is a private address, which only the command line can crawl")
    source = sources.find_source(conn, resolved.source_name)
    if not source:
        resolved.ensure_source(conn)
    elif not source.plan or replace(Plan(**source.plan), public_only=True) != resolved.plan:
        raise DerlemError(f"the source {source.name} is of another site: choose another name")
    return resolved.source_name
