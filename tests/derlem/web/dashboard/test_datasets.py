import json
import re

from playwright.sync_api import expect


def test_a_dataset_is_exported_audited_compared_and_removed(
    page, project, dataset, click_button, finish_job, check_layout
):
    page.goto("/sources/corpus")
    page.get_by_role("link", name="Export").click()
    page.get_by_text("Change settings").click()
    page.get_by_label("Settings, one").fill("typos=token")
    click_button("Export")
    expect(page.get_by_role("alert")).to_contain_text("'typos' can't be set here")
    page.get_by_label("Settings, one").fill("max_tokens=25\nmin_item_reviews=1")
    click_button("Export")
    name = finish_job().result_name
    page.get_by_role("link", name="Open the dataset").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.get_by_role("region", name="Kept and dropped")).to_contain_text("dropped by max_tokens")
    check_layout()

    (dataset.path / "audit.json").unlink()  # as in an export of an earlier release
    page.goto(f"/datasets/{dataset.name}")
    expect(page.locator("#audit")).to_contain_text("It stores no audit")
    click_button("Run a full audit")
    finish_job("**#audit")
    expect(page.locator("[data-label=Near-duplicates]").first).to_have_text(re.compile(r"^\d+$"))

    page.goto("/datasets")
    click_button("Compare")
    expect(page.get_by_role("region", name="Differences")).to_contain_text("max_tokens")
    check_layout()
    with page.expect_download() as download:
        page.get_by_role("row", name=name).get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == f"{name}.zip"

    page.get_by_role("link", name=name).click()
    click_button("Remove the dataset")
    click_button("Remove the dataset", page.get_by_role("alertdialog"))
    page.wait_for_url("**/datasets")
    assert [record.name for record in project.list_datasets()] == [dataset.name]


def test_uploaded_predictions_are_scored(page, project, dataset, click_button, finish_job, check_layout):
    rows = map(json.loads, (project.settings.runs / "writer/test.jsonl").read_text().splitlines())
    lines = "\n".join(json.dumps({"review_id": row["review_id"], "generated": row["reference"]}) for row in rows)
    page.goto(f"/datasets/{dataset.name}")
    page.get_by_text("Score another system").click()
    page.get_by_label("Predictions").set_input_files(
        {"name": "copies.jsonl", "mimeType": "text/plain", "buffer": lines.encode()}
    )
    click_button("Score")
    finish_job()
    scores = page.get_by_role("region", name="Scores")
    expect(scores.get_by_role("rowheader")).to_have_text("copies.jsonl")
    expect(scores.locator("[data-label=BLEU-4]")).to_contain_text("100.00")
    check_layout()


def test_publishing_lists_the_files_first_and_asks_before_it_queues(page, project, dataset, click_button, finish_job):
    def fill_form():
        page.goto(f"/datasets/{dataset.name}")
        page.get_by_text("Publish on the Hugging Face Hub").click()
        page.get_by_label("Repository").fill("someone/reviews")
        page.get_by_label("Licence").fill("mit")

    fill_form()
    page.keyboard.press("Enter")
    assert "would go to" in finish_job().outcome
    expect(page.get_by_role("region", name="Files")).to_contain_text("README.md")
    fill_form()
    click_button("Publish")
    assert project.list_unfinished_jobs() == []
    click_button("Publish", page.get_by_role("alertdialog"))
    expect(page.get_by_role("region", name="Log")).to_contain_text(
        f"derlem exports publish {dataset.name} --repo=someone/reviews --license=mit"
    )
