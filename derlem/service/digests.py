"""Posts a digest of a source's changes to the webhook, after a schedule's crawl."""

import logging

from derlem.api.project import Project
from derlem.service import webhook

logger = logging.getLogger("derlem")


def post_schedule_digest(project: Project, schedule_id: int) -> None:
    """If the post fails, the schedule's next digest includes these changes."""
    schedule = next((schedule for schedule in project.list_schedules() if schedule.id == schedule_id), None)
    if schedule is None or schedule.digest_revision is None:
        return
    if not project.settings.webhook_url:
        logger.warning("Schedule %d posts no digest, since this worker has no DERLEM_WEBHOOK_URL", schedule_id)
        return
    summary = project.summarize_changes(schedule.source, schedule.digest_revision)
    if summary.changes and not webhook.post_digest(project.settings.webhook_url.get_secret_value(), summary):
        return
    with project.connect() as conn:
        statement = "UPDATE schedule SET digest_revision = greatest(digest_revision, %s) WHERE id = %s"
        conn.execute(statement, [summary.revision, schedule_id])
