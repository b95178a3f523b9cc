from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from db import sources
from derlem.api.crawls import CrawlRequest
from derlem.service.attempts import end_attempt, start_attempt


def test_resume_continues_a_cancelled_crawl_and_a_page_limit_makes_it_partial(
    page, project, conn, practice, site_source, run_attempt, click_button, finish_job, check_layout, wait_until
):
    page.goto("/sources/films")
    page.get_by_text("Crawl with options").click()
    page.get_by_label("Page limit").fill("8")
    page.get_by_label("Seconds between requests").fill("0")
    page.get_by_label("New reviews only").check()
    practice.block_requests(after=3)
    click_button("Start crawl")
    expect(page.locator("#job")).to_contain_text("queued")
    count_visited = "SELECT count(*) FROM page WHERE state <> 'pending'"
    with ThreadPoolExecutor(1) as thread:
        thread.submit(run_attempt, project.list_jobs()[0].id)
        try:
            expect(page.locator("#progress")).to_contain_text("Crawling")
            wait_until(lambda: practice.is_blocking and conn.execute(count_visited).fetchone()[0])
            click_button("Cancel")
            expect(page.locator("#job")).to_contain_text("cancelled")
        finally:
            practice.unblock_requests()
    [(crawl_id,)] = conn.execute("SELECT id FROM crawl")

    page.goto("/")
    check_layout()
    click_button("Resume")
    assert finish_job().partial
    finished_crawls = conn.execute("SELECT id, new_only, (report->'pages')::int FROM crawl").fetchall()
    assert finished_crawls == [(crawl_id, True, 8)]
    expect(page.locator("#job .badge")).to_have_text("partial")
    page.goto("/")
    expect(page.get_by_role("row", name="films").locator("td .badge")).to_have_text("partial")


def test_a_double_click_acts_once_even_without_scripts(create_page, project, site_source):
    page = create_page(java_script_enabled=False)

    def submit_twice(button):
        """A browser sends a double click's first request only sometimes, so this sends it always."""
        form = button.locator("xpath=ancestor::form")
        fields = form.evaluate("form => Object.fromEntries(new FormData(form))")
        assert page.request.post(form.get_attribute("action"), form=fields).ok
        # The second click may abort the first one's navigation, so this waits for the one that loads.
        with page.expect_event("load"):
            button.dblclick()
        assert page.evaluate("performance.getEntriesByType('navigation')[0].responseStatus") == 200

    page.goto("/")
    submit_twice(page.get_by_role("button", name="Crawl now"))
    assert len(project.list_jobs()) == 1
    submit_twice(page.get_by_role("button", name="Cancel"))
    page.goto("/schedules")
    submit_twice(page.get_by_role("button", name="Add schedule"))
    assert len(project.list_schedules()) == 1
    page.get_by_role("button", name="Remove").click()
    submit_twice(page.get_by_role("alertdialog").get_by_role("button", name="Remove"))
    assert project.list_schedules() == []


def test_focus_stays_on_its_job_when_another_is_queued(page, project, site_source, check_layout):
    first = project.submit_job(CrawlRequest(source="films"))
    page.goto("/jobs")
    page.get_by_role("button", name="Cancel").focus()
    second = project.submit_job(CrawlRequest(source="films", new_only=True))
    expect(page.get_by_role("button", name="Cancel")).to_have_count(2)
    check_layout()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert [project.get_job(job.id).status for job in (first, second)] == ["cancelled", "queued"]


def test_a_button_that_is_held_down_survives_a_refresh(page, conn, site_source):
    page.goto("/")
    page.get_by_role("button", name="Crawl now").hover()
    page.mouse.down()
    sources.ensure_source(conn, "a", language="tr")
    for _ in range(2):  # the second request starts only after the first response is handled
        page.wait_for_event("request")
    page.mouse.up()
    expect(page.get_by_role("heading", level=1)).to_have_text("Crawl films")


def test_updates_go_on_after_a_bad_form_and_a_stopped_server(
    page, project, site_source, dashboard_server, click_button
):
    page.goto("/sources/films")
    page.get_by_text("Crawl with options").click()
    page.get_by_label("Page limit").fill("many")
    click_button("Start crawl")
    expect(page.get_by_label("Page limit")).to_have_accessible_description("Use a whole number")
    dashboard_server.stop()
    try:
        expect(page.locator("#connection")).to_contain_text("not responding")
    finally:
        dashboard_server.start()
    project.submit_job(CrawlRequest(source="films"))
    expect(page.get_by_role("region", name="Jobs")).to_contain_text("queued")
    expect(page.locator("#connection")).to_be_empty()
    expect(page.get_by_label("Page limit")).to_have_value("many")


def test_a_schedule_shows_its_own_zone_and_its_failures_and_asks_before_removal(
    create_page, project, conn, site_source
):
    page = create_page(timezone_id="Europe/Istanbul")
    page.goto("/sources/films")
    page.get_by_role("link", name="Add a schedule").click()
    expect(page.get_by_label("Time zone")).to_have_value("Europe/Istanbul")
    page.get_by_label("When").fill("at three")
    page.keyboard.press("Enter")
    expect(page.get_by_label("When")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("not a cron expression")
    page.get_by_label("When").fill("0 3 * * *")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Schedules")).to_contain_text("03:00Europe/Istanbul")
    page.goto("/")
    expect(page.get_by_role("row", name="films")).to_contain_text("03:00Europe/Istanbul")

    job = project.submit_job(CrawlRequest(source="films"))
    conn.execute("UPDATE job SET schedule_id = %s", [project.list_schedules()[0].id])
    end_attempt(conn, start_attempt(conn, job.id), "failed", "The site is down.")
    page.goto("/sources/films")
    expect(page.locator(".notice", has_text="Latest failures")).to_contain_text("The site is down.")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("region", name="Schedules")).to_contain_text("paused")
    page.get_by_role("button", name="Remove").press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alertdialog")).to_be_hidden()
    assert len(project.list_schedules()) == 1
