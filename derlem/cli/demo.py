"""Commands that need no network: the demo and the practice site."""

import shlex
import time
from pathlib import Path
from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.scores import print_scores
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

app = typer.Typer()

_RELOAD_INTERVAL_SECONDS = 0.2


@app.command("demo")
def run_demo() -> None:
    """Crawl a practice site, export v2.0 to v2.2, train a small model and score it. Needs no network."""
    with open_project() as project:
        from derlem.api import demo

        result = demo.run_demo(project)
    if result.browser_warning:
        print_result(result.browser_warning)
    print_result(result.crawl.summary)
    for version, dataset in result.datasets.items():
        print_result(f"{version}: {format_count(dataset.reviews, 'review')} in {dataset.path}")
    print_result("")
    print_scores(result.run)
    print_result(f"\nGenerated reviews of {result.item_title}:")
    for rating in (1, 3, 5):
        [review] = result.run.generate_reviews(rating=rating, item=result.item_title, on_event=lambda event: None)
        print_result(f"  {rating} of 5: {review.generated}")
    print_result(f"\nReports: {dataset.path / 'report.html'}\n         {result.run.path / 'report.html'}")
    print_result(
        f"Try: derlem generate {result.run.name} --item {shlex.quote(result.item_title)} --rating 4.5 --count 3"
    )


@app.command("practice")
def serve_practice_site(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Reviews, as for `derlem import`. Default: synthetic ones.")
    ] = None,
    port: Annotated[int, typer.Option(help="On 127.0.0.1; 0 takes any free one.", min=0, max=65535)] = 8800,
    lang: Annotated[str, typer.Option(help="The files' language.")] = "tr",
    rating_max: Annotated[float | None, typer.Option(help="The maximum rating, if the files don't give it.")] = None,
    scripted_every: Annotated[
        int, typer.Option(help="Every Nth film gets its reviews by JavaScript; 0 for none.", min=0, metavar="N")
    ] = 50,
) -> None:
    """Serve reviews on loopback in beyazperde.com's markup, until Ctrl-C. A file that changes is reloaded."""
    from derlem.api.practice import PracticeServer

    server = PracticeServer(files or [], lang, rating_max, scripted_every, print_note)
    with server.listen(port) as url:
        print_result(url)
        print_note(f"To crawl it: derlem crawl beyazperde --base-url {url} --delay 0 --source practice")
        while True:
            time.sleep(_RELOAD_INTERVAL_SECONDS)
            server.reload_changed_files()
