"""The demo: a crawl, three exports and a training run on synthetic reviews, in about a minute."""

from dataclasses import dataclass

from crawler.browser import installation
from db import sources
from derlem.api.crawls import CrawlResult
from derlem.api.dataset import Dataset
from derlem.api.project import Project
from derlem.api.run import Run
from derlem.practice import synthetic
from derlem.practice.films import build_films
from derlem.practice.server import serve_site
from derlem.practice.site import PracticeSite
from derlem_core.errors import DerlemError
from derlem_core.events import Note

SOURCE_NAME = "demo"
_VERSIONS = ("v2.0", "v2.1", "v2.2")
_SCRIPTED_FILM_INTERVAL = 50


@dataclass(frozen=True)
class DemoResult:
    crawl: CrawlResult
    browser_warning: str | None
    item_title: str
    """The title of the film with the most reviews."""
    datasets: dict[str, Dataset]
    """By version."""
    run: Run


def run_demo(project: Project) -> DemoResult:
    def report_stage(text: str) -> None:
        with project.report_progress() as on_event:
            on_event(Note(text))

    report_stage("1/3 Crawling a practice site of synthetic reviews")
    with project.connect() as conn:
        source = sources.find_source(conn, SOURCE_NAME)
    if source and source.revision and not source.synthetic:
        raise DerlemError(f"the source {SOURCE_NAME!r} holds reviews of yours: run the demo with another DERLEM_HOME")
    browser_warning = None
    if installation.find_chromium(project.settings.browser) is None:
        browser_warning = (
            "Skipped: pages that need JavaScript, since there is no browser. "
            f"To get one, {installation.INSTALLATION_HINT}."
        )
    scripted_every = 0 if browser_warning else _SCRIPTED_FILM_INTERVAL
    site = PracticeSite(build_films(synthetic.generate_records()), scripted_every=scripted_every, synthetic=True)
    with serve_site(site) as url:
        crawl = project.crawl_site("beyazperde", base_url=url, source=SOURCE_NAME, delay=0)
    crawl.raise_for_problems(report_stage)

    report_stage("2/3 Exporting")
    datasets = {version: project.export_dataset(version, SOURCE_NAME) for version in _VERSIONS}

    report_stage(f"3/3 Training a small generator on {_VERSIONS[-1]}")
    run = project.train_generator(datasets[_VERSIONS[-1]], "demo")
    item_title = max(site.films, key=lambda film: len(film.cards)).title
    return DemoResult(crawl, browser_warning, item_title, datasets, run)
