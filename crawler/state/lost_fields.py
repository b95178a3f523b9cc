"""Detects review fields that a change of layout has hidden from the extractor."""

from crawler.site_definitions import Site
from crawler.state.report import Report

_MAX_COVERAGE_DROP = 0.2
_MAX_COVERAGE_DROP_NEW_ONLY = 0.5  # the newest reviews are a small and biased sample


def find_lost_fields(
    coverage: dict[str, float], previous_report: Report | None, site: Site | None, *, new_only: bool
) -> dict[str, str]:
    """Returns the evidence for each lost field, by the field's name."""
    if previous_report:
        max_drop = _MAX_COVERAGE_DROP_NEW_ONLY if new_only else _MAX_COVERAGE_DROP
        previous = previous_report.coverage
        return {
            name: f"{fraction:.0%} of the reviews have their {name}, against {previous[name]:.0%} in the last crawl"
            for name, fraction in coverage.items()
            if previous.get(name, 0) - fraction > max_drop
        }
    if not (site and site.reviews):
        return {}
    selectors = {"text": site.reviews.text, "rating": site.reviews.rating}
    return {
        name: f"no review has a {name} that matches `{selector.css}`"
        for name, selector in selectors.items()
        if selector and coverage.get(name) == 0
    }
