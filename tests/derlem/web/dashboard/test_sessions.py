import pytest
from playwright.sync_api import expect


def test_signing_in_leads_to_the_requested_page(create_page, token):
    page = create_page(signed_in=False)
    page.goto("/reviews?q=ışık&edited=true")
    for submitted_token, heading in (("wrong", "Sign in"), (token, "Reviews")):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(submitted_token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    assert page.url.endswith("/reviews?q=%C4%B1%C5%9F%C4%B1k&edited=true")

    page.goto(f"data:text/html,<a href='{page.url}'>from a chat</a>")
    page.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Reviews")


@pytest.mark.parametrize(("choice", "other_status"), [("In this browser", 200), ("In every browser", 401)])
def test_signing_out_revokes_a_copy_of_the_cookie(page, create_page, click_button, choice, other_status):
    other_session = create_page()
    copied_session = create_page(signed_in=False)
    copied_session.context.add_cookies(page.context.cookies())
    copied_session.goto("/jobs")
    page.goto("/")
    click_button("Sign out")
    click_button(choice)
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
    expect(copied_session.get_by_role("status")).to_contain_text("You are signed out")
    assert other_session.request.get("/api/jobs").status == other_status
