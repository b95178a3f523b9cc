"""One server and one real browser for all tests. Each test has its own database and home, and runs its own jobs."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from psycopg.conninfo import make_conninfo
from pydantic import SecretStr

from crawler.browser import installation
from crawler.browser.flags import DISABLE_FEATURES_FLAG
from db import catalog, review_writer, sources
from db.connection import Database
from db.records import Item, Review
from db.secrets import get_pseudonym_key
from derlem import open_project
from derlem.api.jobs import get_log_path
from derlem.api.project import Project
from derlem.errors import USER_ERRORS, describe_error
from derlem.practice import synthetic
from derlem.service import executor
from derlem.settings import Settings
from derlem.web.app import create_app
from derlem.web.dependencies import ServerState

TOKEN = "çok gizli bir parola"
TIMEOUT_MILLISECONDS = 60_000
PHONE = {"width": 390, "height": 844}
# Returns what a user would have to scroll sideways to see.
FIND_CLIPPED_ELEMENTS = """() => [document.documentElement, ...document.querySelectorAll(".table")]
    .filter((element) => element.scrollWidth > element.clientWidth).map((element) => element.ariaLabel ?? "page")"""


class DashboardServer:
    def __init__(self, app):
        self.app = app
        self.port = 0

    def start(self):
        server_socket = socket.create_server(("127.0.0.1", self.port))
        self.port = server_socket.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, ws="none", lifespan="off"))
        self._thread = threading.Thread(target=self._server.run, args=[[server_socket]], daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@pytest.fixture(scope="package")
def dashboard_server(server, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("unused"), token=TOKEN)
    dashboard_server = DashboardServer(create_app(Project(settings), server))
    dashboard_server.start()
    yield dashboard_server
    dashboard_server.stop()


@pytest.fixture(scope="package")
def browser():
    if not (path := installation.find_chromium(None)):
        pytest.skip("there is no browser")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=[DISABLE_FEATURES_FLAG]) as browser,
    ):
        yield browser


@pytest.fixture
def token():
    return TOKEN


@pytest.fixture
def create_page(browser, dashboard_server, project, database):
    """Fails the test on a script error, a blocked resource, a server error, or a request to any other server."""
    project.settings.token = SecretStr(TOKEN)
    state = dashboard_server.app.state.server = ServerState(project, database)
    url = dashboard_server.url
    errors = []
    contexts = []

    def create(*, signed_in=True, **options):
        context = browser.new_context(base_url=url, viewport=PHONE, **options)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        if signed_in:
            context.request.post("/login", form={"token": TOKEN}, max_redirects=0)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith((url, "data:")) or errors.append(request.url))
        page.on("response", lambda response: response.status in (405, 500) and errors.append(response))
        return page

    yield create
    for context in contexts:
        context.close()
    state.pool.close()
    assert not errors


@pytest.fixture
def page(create_page):
    return create_page()


@pytest.fixture
def click_button(page):
    def click(name, within=None):
        (within or page).get_by_role("button", name=name, exact=True).click()

    return click


@pytest.fixture
def check_layout(page):
    """Nothing may be clipped, on a desktop or on a phone."""

    def check():
        page.wait_for_load_state()
        for size in ({"width": 1280, "height": 800}, PHONE):
            page.set_viewport_size(size)
            assert page.evaluate(FIND_CLIPPED_ELEMENTS) == [], (page.url, size)

    return check


def run_in_process(project, job, stop_requested):
    """Replaces a job's subprocess, whose imports take seconds."""
    try:
        return 0, job.parse_request().execute_attempt(Project(project.settings), job).model_dump_json().encode()
    except USER_ERRORS as error:
        project.settings.logs.mkdir(parents=True, exist_ok=True)
        get_log_path(project.settings, job.id).write_text(describe_error(error))
        return 1, b""


@pytest.fixture
def finish_job(page, project, run_attempt, monkeypatch):
    """Waits for the page of the one queued job, and runs that job. The page is left to update itself."""

    def finish(url="**/jobs/*"):
        page.wait_for_url(url)
        [job] = project.list_unfinished_jobs()
        with monkeypatch.context() as patch, ThreadPoolExecutor(1) as thread:
            patch.setattr(executor, "_run_subprocess", run_in_process)
            return thread.submit(run_attempt, job.id).result()

    return finish


@pytest.fixture
def site_source(conn, practice):
    plan = {"target": "beyazperde", "base_url": practice.url}
    return sources.ensure_source(conn, "films", language="tr", site="beyazperde", plan=plan).name


def store_corpus(conn):
    records = list(synthetic.generate_records())
    item_ids = list(dict.fromkeys(record.item for record in records if isinstance(record, Review)))[:10]
    selected = [record for record in records if (record.id if isinstance(record, Item) else record.item) in item_ids]
    source = sources.ensure_source(conn, "corpus", language="tr", rating_max=5, synthetic=True)
    review_writer.store_records(conn, source, selected)


@pytest.fixture(scope="package")
def trained_home(server, tmp_path_factory):
    """A home with one export, a run of each kind and a second generator. Returns it with its pseudonym key."""
    home = tmp_path_factory.mktemp("trained")
    database = Database(make_conninfo(server.conninfo, dbname="dashboard_models"))
    with server.connect() as admin:
        admin.execute("CREATE DATABASE dashboard_models TEMPLATE postgres")
        with open_project(home, database_url=database.conninfo) as project, project.connect() as conn:
            store_corpus(conn)
            key = get_pseudonym_key(conn)
            dataset = project.export_dataset("v2.2", "corpus")
            runs = project.settings.runs
            sizes = {"hidden_size": 32, "word_size": 16, "candidates": 1, "tries": 1, "max_tokens": 16}
            project.train_generator(dataset, "demo", out=runs / "writer", epochs=1, **sizes)
            project.train_rating_model(dataset, "logistic", out=runs / "rater")
            project.train_recommender(dataset, out=runs / "ranker")
        admin.execute("DROP DATABASE dashboard_models WITH (FORCE)")
    return home, key


@pytest.fixture
def dataset(trained_home, project, conn):
    """Copies `trained_home` into the test's home and store."""
    home, key = trained_home
    shutil.copytree(home, project.settings.home, dirs_exist_ok=True)
    get_pseudonym_key(conn)  # creates the row
    conn.execute("UPDATE secret SET value = %s", [key])
    store_corpus(conn)
    dataset = project.open_dataset("v2.2")
    catalog.record_dataset(
        conn, project.settings.home, dataset.path, name=dataset.name, recipe="v2.2", sources=["corpus"], reviews=1
    )
    return dataset
