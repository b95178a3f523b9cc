from playwright.sync_api import sync_playwright

from crawler.browser.flags import CHROMIUM_FLAGS


def test_a_context_loads_only_its_page_and_playwrights_features_stay_disabled(browser):
    flags = [*CHROMIUM_FLAGS, "--enable-automation"]  # Browser.getBrowserCommandLine requires it
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=browser, args=flags) as chromium:
        chromium.new_page()
        session = chromium.new_browser_cdp_session()
        targets = session.send("Target.getTargets", {"filter": [{}]})["targetInfos"]
        arguments = session.send("Browser.getBrowserCommandLine")["arguments"]

    assert {target["url"] for target in targets} == {"about:blank"}
    playwright_features, effective_features = (
        set(argument.partition("=")[2].split(","))
        for argument in arguments
        if argument.startswith("--disable-features=")
    )
    assert playwright_features - effective_features == set()
