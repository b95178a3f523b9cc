"""Creates a source for several untrusted URLs."""

from collections.abc import Sequence
from dataclasses import replace

from derlem.api.crawls import CrawlMethods
from derlem_core.errors import DerlemError


def ensure_public_targets(
    project: CrawlMethods, targets: Sequence[str], source: str | None, lang: str | None, *, follow: bool = True
) -> str:
    """As `ensure_public_source`, with further URLs and the plan's `follow`. Call it in a transaction."""
    from crawler.plan import Plan
    from db import sources
    from derlem.api.crawl_plans import ResolvedPlan, get_stored_plan

    first_target, *more_targets = dict.fromkeys(targets)
    if follow and not more_targets:
        return project.ensure_public_source(first_target, source, lang)
    for target in (first_target, *more_targets):
        if not target.lower().startswith(("http://", "https://")):
            raise DerlemError(f"{target!r} is not an http or https URL")
    plan = Plan(first_target, more_targets=more_targets, follow=follow, public_only=True)
    resolved = ResolvedPlan(project.settings, plan, source, lang)
    with project.connect() as conn:
        if not (stored := sources.find_source(conn, resolved.source_name)):
            project.ensure_public_source(first_target, resolved.source_name, lang)
            resolved.ensure_source(conn)
        elif not stored.plan or replace(get_stored_plan(stored), public_only=True) != plan:
            raise DerlemError(f"the source {stored.name} is of other pages: choose another name")
    return resolved.source_name
