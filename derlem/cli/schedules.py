"""Commands that manage schedules."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from derlem import open_project
from derlem.cli.options import BaseUrlOption, JsonFlag, LanguageOption, NewOnlyFlag, get_request_fields
from derlem.cli.output import print_table
from derlem.terminal import print_note

if TYPE_CHECKING:
    from derlem.api.schedules import Schedule

app = typer.Typer()
schedule_app = typer.Typer(help="Crawl, export and train at set times.", no_args_is_help=True)
app.add_typer(schedule_app, name="schedule")

ScheduleId = Annotated[int, typer.Argument(help="The schedule's id.", metavar="ID")]


@schedule_app.command("add")
def add_schedule(
    context: typer.Context,
    source: Annotated[str, typer.Argument(help="A source, or a site or URL to create one from.", metavar="SOURCE")],
    cron: Annotated[str, typer.Option(help='A cron expression, such as "0 3 * * *".')],
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Istanbul. Default: this machine's.")] = None,
    new_only: NewOnlyFlag = False,
    delay: Annotated[float, typer.Option(min=0, max=3600, help="Seconds between requests to the host.")] = 1.0,
    versions: Annotated[
        list[str] | None, typer.Option("--export", help="Then export this version or recipe. Repeats.")
    ] = None,
    config: Annotated[str | None, typer.Option("--train", help="Then train this config on the last export.")] = None,
    keep: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Keep only this many of its runs, and of each version.")
    ] = None,
    digest: Annotated[
        bool, typer.Option("--digest", help="After each crawl, post its changes to DERLEM_WEBHOOK_URL.")
    ] = False,
    now: Annotated[bool, typer.Option("--now", help="Also run immediately.")] = False,
    base_url: BaseUrlOption = None,
    lang: LanguageOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Crawl a source at set times, and then export and train if it has changed."""
    with open_project() as project:
        _print_schedules([project.add_schedule(**get_request_fields(context))], as_json=as_json)
        if digest and not project.settings.webhook_url:
            print_note("DERLEM_WEBHOOK_URL is not set here. The worker needs it to post digests.")
    print_note("It runs while `derlem serve` or `derlem worker` does.")


@schedule_app.command("list")
def list_schedules(as_json: JsonFlag = False) -> None:
    """List the schedules, each with its next run in its own time zone."""
    with open_project() as project:
        _print_schedules(project.list_schedules(), as_json=as_json)


@schedule_app.command("pause")
def pause_schedule(schedule_id: ScheduleId) -> None:
    """Stop a schedule from starting new crawls."""
    with open_project() as project:
        _print_schedules([project.pause_schedule(schedule_id)])


@schedule_app.command("resume")
def resume_schedule(schedule_id: ScheduleId) -> None:
    """Let a paused schedule run again, from its next time."""
    with open_project() as project:
        _print_schedules([project.resume_schedule(schedule_id)])


@schedule_app.command("remove")
def remove_schedule(schedule_id: ScheduleId) -> None:
    """Delete a schedule. Its exports and runs stay."""
    with open_project() as project:
        project.remove_schedule(schedule_id)
    print_note(f"Removed schedule {schedule_id}.")


def _print_schedules(schedules: list["Schedule"], *, as_json: bool = False) -> None:
    rows = [schedule.to_dict() if as_json else _format_schedule(schedule) for schedule in schedules]
    print_table(rows, as_json=as_json, empty_message="No schedules yet. Add one with `derlem schedule add`.")


def _format_schedule(schedule: "Schedule") -> dict[str, Any]:
    row = schedule.to_dict()
    row["next_run"] = "paused" if row.pop("paused") else f"{row['next_run']:%Y-%m-%d %H:%M}"
    row["versions"] = ", ".join(schedule.versions) or None
    return row
