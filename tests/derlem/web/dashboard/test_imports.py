import re

import pytest
import xlsxwriter
from playwright.sync_api import expect

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture
def spreadsheet(tmp_path):
    path = tmp_path / "Müşteri yorumları.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Ürün", "Puan", "Tarih", "Yorum", "Asıl metin"])
        for index in range(1, 13):
            row = [
                f"Çanta {index % 2}",
                1 + index % 5,
                f"2024-{index:02}-15",
                f"kısa {index}",
                f"{MARKUP} uzun {index}",
            ]
            sheet.write_row(index, 0, row)
    return path


def test_a_spreadsheet_is_mapped_corrected_imported_and_undone(
    page, project, spreadsheet, click_button, finish_job, check_layout
):
    page.goto("/")
    page.get_by_role("link", name="Import a file").click()
    expect(page.get_by_text("Up to 2.0 GB")).to_be_visible()
    page.get_by_label("Files").set_input_files(spreadsheet)
    click_button("Upload")
    expect(page.get_by_role("row", name="Yorum")).to_contain_text("Review text")
    expect(page.get_by_label("Highest rating")).to_be_focused()
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"^Müşteri yorumları.xlsx.* no scale.*“Highest rating”"))
    page.keyboard.type("5\n")
    samples = page.get_by_role("region", name="Sample reviews")
    expect(samples).to_contain_text("kısa 1")
    check_layout()

    page.get_by_label("Review text").select_option(label="Asıl metin")
    page.get_by_label("Source name").fill("film/yorum")
    click_button("Update the preview")
    expect(page.get_by_label("Source name")).to_have_accessible_description(
        "Start with a letter or digit, and use only those, spaces, dots and dashes"
    )
    page.get_by_label("Source name").fill("Film yorumları")
    click_button("Import")
    expect(page.get_by_label("Language")).to_be_focused()
    expect(samples).to_contain_text(f"{MARKUP} uzun 1")
    page.get_by_label("Language").fill("TR")
    click_button("Import")
    assert finish_job().outcome == "12 new, 0 edited, 0 unchanged."
    assert [(source.name, source.language) for source in project.list_sources()] == [("Film-yorumları", "tr")]
    assert project.read_reviews("Film-yorumları")["text"][0] == f"{MARKUP} uzun 1"
    assert list(project.settings.cache.rglob("*.xlsx")) == []

    page.get_by_role("link", name="Open the source").click()
    expect(page.get_by_role("img", name="Reviews by week")).to_be_visible()
    expect(page.get_by_role("img", name="Mean rating by week")).to_be_visible()
    expect(page.get_by_role("region", name="Recent changes")).to_contain_text(f"{MARKUP} uzun 12")
    check_layout()
    click_button("Undo the last import")
    click_button("Undo the last import", page.get_by_role("alertdialog"))
    assert finish_job().outcome == "12 reviews removed, 0 reverted."


def test_an_upload_needs_no_scripts_and_an_unreadable_file_names_its_cause(create_page, project):
    page = create_page(java_script_enabled=False)
    page.goto("/imports")
    page.get_by_label("Files").set_input_files({"name": "a.xlsx", "mimeType": "text/plain", "buffer": b"PK\x03\x04x"})
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("a.xlsx")
    page.get_by_role("button", name="Discard the upload").click()
    expect(page.get_by_label("Files")).to_be_visible()
    assert list(project.settings.cache.rglob("*.xlsx")) == []
