"""Launches and supervises Chromium. It has no network access: each tab sends its requests through the downloader."""

import asyncio
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from playwright.async_api import Browser, Error, Playwright, async_playwright

from crawler.browser import installation
from crawler.browser.flags import CHROMIUM_FLAGS
from crawler.browser.memory_watchdog import MEMORY_LIMIT_BYTES, MemoryWatchdog, measure_memory
from crawler.browser.tab import BrowserHungError, Tab
from crawler.downloader import Download, Downloader
from crawler.errors import CrawlerError, FetchError
from crawler.extraction.page import Document

_RESTART_MEMORY_BYTES = MEMORY_LIMIT_BYTES * 3 // 4  # above this, the browser is restarted before the next render
_MAX_TABS = 3


class BrowserUnavailableError(CrawlerError):
    """Chromium is not installed, or fails to start."""


class Renderer:
    def __init__(self, browser_path: Path | None = None) -> None:
        self._browser_path = browser_path
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._launched_processes: set[psutil.Process] = set()
        self._watchdog: MemoryWatchdog | None = None
        self._launch_error: str | None = None
        self._launch_lock = asyncio.Lock()
        self._tab_semaphore = asyncio.Semaphore(_MAX_TABS)
        self._open_tab_count = 0
        self._resource_cache: dict[str, Download] = {}

    async def render_page(
        self, downloader: Downloader, document: Document, more_selector: str | None = None
    ) -> tuple[Document, str | None]:
        """Runs the page's scripts, then clicks `more_selector` and scrolls until nothing more loads.

        Returns the rendered document, and the error of the first script or data request that failed, if any.
        """
        async with self._tab_semaphore:
            browser = await self._ensure_browser()
            watchdog = self._watchdog
            assert watchdog
            kill_count = watchdog.kill_count
            self._open_tab_count += 1
            try:
                tab = Tab(downloader, self._resource_cache, document)
                rendered_document = await tab.render_page(browser, more_selector)
                return rendered_document, tab.subrequest_error
            except (TimeoutError, Error) as error:
                cause = "it timed out" if isinstance(error, TimeoutError) else error.message.partition("\n")[0]
                if watchdog.kill_count > kill_count:
                    cause = f"it reached the memory limit of {MEMORY_LIMIT_BYTES // 2**20:,} MB"
                raise FetchError(f"the browser could not render the page: {cause}") from error
            except BrowserHungError:
                await self._kill_browser(browser)
                task = asyncio.current_task()
                if task and task.cancelling():  # BrowserHungError has replaced the CancelledError
                    raise asyncio.CancelledError from None
                raise FetchError("the browser could not render the page: it hung") from None
            finally:
                self._open_tab_count -= 1

    async def close(self) -> None:
        if self._browser:
            await self._kill_browser(self._browser)
        if self._playwright:
            await self._playwright.stop()

    async def _ensure_browser(self) -> Browser:
        async with self._launch_lock:
            if self._launch_error:
                raise BrowserUnavailableError(self._launch_error)
            if self._browser and self._needs_restart(self._browser):
                while self._open_tab_count:
                    await asyncio.sleep(0.05)
                await self._kill_browser(self._browser)
            if self._browser is None:
                self._browser = await self._launch_browser()
            return self._browser

    def _needs_restart(self, browser: Browser) -> bool:
        if not browser.is_connected():
            return True
        return sum(measure_memory(self._list_processes()).values()) > _RESTART_MEMORY_BYTES

    async def _launch_browser(self) -> Browser:
        try:
            path = await asyncio.to_thread(installation.find_chromium, self._browser_path)
            if not path:
                raise Error("no browser was found")
            self._playwright = self._playwright or await async_playwright().start()
            existing_processes = set(psutil.Process().children(recursive=True))
            launch = partial(self._playwright.chromium.launch, executable_path=path, args=CHROMIUM_FLAGS)
            try:  # Playwright disables Chromium's sandbox by default, and Chromium refuses it as root
                browser = await launch(chromium_sandbox=os.geteuid() != 0)
            except Error:  # the sandbox also fails where user namespaces are forbidden
                browser = await launch(chromium_sandbox=False)
        except Error as error:
            self._launch_error = f"{error.message.splitlines()[0]}: {installation.INSTALLATION_HINT}"
            raise BrowserUnavailableError(self._launch_error) from error
        self._launched_processes = set(psutil.Process().children(recursive=True)) - existing_processes
        self._watchdog = MemoryWatchdog(self._list_processes, lambda: self._open_tab_count > 0)
        return browser

    def _list_processes(self) -> set[psutil.Process]:
        """Each call of `children` reads all of /proc, so it is called only on the roots of the process tree."""
        launched_processes = self._launched_processes
        descendants: set[psutil.Process] = set()
        for process in sorted(launched_processes, key=psutil.Process.create_time):
            if process not in descendants:
                with suppress(psutil.Error):
                    descendants.update(process.children(recursive=True))
        return launched_processes | descendants

    async def _kill_browser(self, browser: Browser) -> None:
        if browser is not self._browser:
            return
        processes = self._list_processes()
        self._browser = None
        if self._watchdog:
            self._watchdog.stop()
        with suppress(TimeoutError, Error):
            await asyncio.wait_for(browser.close(), 3)
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
