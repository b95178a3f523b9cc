import re

from playwright.sync_api import expect


def test_a_run_is_watched_to_its_end_and_rates_texts(page, project, dataset, click_button, finish_job, check_layout):
    page.goto(f"/datasets/{dataset.name}")
    page.get_by_label("Model").select_option(label="rating: logistic")
    click_button("Train")
    page.get_by_role("link", name="Open the run").click()
    expect(page.locator("#run")).to_contain_text("queued")
    finish_job("**/runs/*")
    expect(page.locator("#run-facts")).to_contain_text("finished")
    expect(page.get_by_role("link", name="Report")).to_be_visible()
    check_layout()

    for text in (" ", "..."):
        page.get_by_label("A review").fill(text)
        with page.expect_navigation():
            click_button("Predict its rating")
        expect(page.get_by_role("alert")).to_contain_text("at least one word")
    best_review = project.read_reviews("corpus").sort("rating", nulls_last=True, descending=True)["text"][0]
    page.get_by_label("A review").fill(best_review)
    click_button("Predict its rating")
    expect(page.locator("#prediction")).to_have_text(
        re.compile(r"positive\s+★ [45]\.\d\s+\d+% probability of positive")
    )

    click_button("Remove the run")
    click_button("Remove the run", page.get_by_role("alertdialog"))
    page.wait_for_url("**/runs")
    assert set(project.list_runs_by_name()) == {"writer", "rater", "ranker"}


def test_a_generated_review_is_in_view_with_a_picked_item_and_user(page, project, dataset, click_button, check_layout):
    [item] = project.find_stored_names("items", limit=1)
    [author] = project.find_stored_names("authors", limit=1)
    page.goto("/runs/writer")
    expect(page.get_by_role("img", name="Loss by epoch")).to_be_visible()
    check_layout()
    page.get_by_label("Item", exact=True).fill(item.name[1:].upper())
    page.get_by_role("option", name=item.name).first.click()
    page.get_by_label("User", exact=True).fill(author.id)
    page.get_by_role("listbox").get_by_role("option").first.click()
    expect(page.get_by_label("User", exact=True)).to_have_value(project.get_pseudonym("corpus", author.id))
    click_button("Write a review")
    expect(page.locator("#generated h2")).to_contain_text(item.name)
    expect(page.locator(".generated")).to_be_in_viewport(ratio=1)
    expect(page.locator("#generated")).not_to_contain_text("unknown user")
    expect(page.locator(".weights")).to_be_visible()
    text = page.locator(".generated").inner_text()
    page.reload()
    expect(page.locator(".generated")).to_have_text(text)


def test_a_run_is_decoded_again_and_compared(page, dataset, click_button, finish_job, check_layout):
    page.goto("/runs/writer")
    page.locator("summary", has_text="Evaluate").click()
    page.get_by_text("Change settings").click()
    page.get_by_label("Settings, one").fill("temperature=1.2")
    click_button("Evaluate")
    name = finish_job().result_name

    page.goto("/runs")
    check_layout()
    page.get_by_label("Select writer").check()
    click_button("Compare the selected runs")
    expect(page.get_by_role("alert")).to_contain_text("from 2 to 6 runs")
    page.get_by_label(name).check()
    click_button("Compare")
    expect(page.locator("section", has_text="BLEU-4")).to_contain_text(re.compile(r"writer\s+[\d.]+ [\d.]+–[\d.]+"))
    expect(page.get_by_role("img", name="Validation loss by epoch").locator("g")).to_have_count(2)
    expect(page.get_by_role("region", name="Settings")).to_contain_text("temperature")
    expect(page.locator(".sample").first.locator("blockquote")).to_have_count(2)
    check_layout()
    click_button("Test the differences")
    finish_job()
    expect(page.get_by_role("region", name="Scores")).to_contain_text("p (BLEU-4)")

    page.goto("/runs")
    page.get_by_text("Run the thesis's experiments").click()
    page.get_by_label("Seeds").fill("2")
    click_button("Run experiments")
    expect(page.get_by_role("region", name="Log")).to_contain_text("derlem experiments --source=corpus --seeds=2")


def test_going_back_from_pros_and_cons_shows_the_recommendations_again(page, dataset, click_button, check_layout):
    page.goto("/recommendations")
    liked_items = page.get_by_label("Liked items, one")
    liked_items.click()
    page.get_by_role("listbox").get_by_role("option").first.click()
    page.get_by_label("Category").click()
    page.get_by_role("listbox").get_by_role("option").first.click()
    liked_text = liked_items.input_value()
    click_button("Recommend")
    first_title = page.locator("#results h3").first.inner_text()
    check_layout()
    page.get_by_text("Pros and cons").first.click()
    expect(page.get_by_text("Cons, from")).to_be_visible()
    page.go_back()
    expect(page.locator("#results h3").first).to_have_text(first_title)
    expect(liked_items).to_have_value(liked_text)
