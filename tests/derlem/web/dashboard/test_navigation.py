from playwright.sync_api import expect


def test_empty_pages_say_what_to_do_and_work_by_keyboard(page, check_layout):
    page.goto("/")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_focused()
    for name in ("Reviews", "Datasets", "Runs", "Recommendations", "Jobs", "Schedules", "Sources"):
        page.get_by_role("navigation", name="Main").get_by_role("link", name=name).press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.locator(".empty")).to_contain_text("yet")
        check_layout()
    page.goto("/docs")
    expect(page.get_by_text("/api/turkish/{tool}")).to_be_visible()


def test_a_corrected_text_is_the_one_that_is_analyzed(page, click_button, check_layout):
    page.goto("/turkish")
    page.get_by_label("Text").fill("Ahmet Ankara'ya cok geliyo, zıbırdakları")
    click_button("Analyze")
    expect(page.get_by_role("rowheader", name="zıbırdakları")).to_contain_text("guessed")
    check_layout()
    click_button("Correct")
    expect(page.locator("#result")).to_contain_text("çok geliyor")
    click_button("Analyze")
    expect(page.get_by_role("row", name="geliyor")).to_contain_text("gel+iyor")
    expect(page.get_by_role("rowheader", name="çok")).to_have_text("çok")
    for tool, expected in (("Entities", "LOCATION"), ("Parse", "root")):
        click_button(tool)
        expect(page.locator("#result")).to_contain_text(expected)
    page.go_back()
    expect(page.locator("#result")).to_contain_text("LOCATION")
