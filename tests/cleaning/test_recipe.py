"""Loading recipes, and their hashes."""

import pytest

from cleaning import recipe
from cleaning.errors import CleaningError
from derlem_core.toml_files import TomlError


def test_a_changed_setting_or_typo_map_changes_the_hash(tmp_path):
    def compute_hash(*overrides):
        return recipe.load("v2.2", overrides).resolve("tr")["hash"]

    own_typos = f"typos={tmp_path}/mine.tsv"
    (tmp_path / "mine.tsv").write_text("flim\tfilm\n")
    hashes = {
        compute_hash(),
        compute_hash("max_tokens=200"),
        compute_hash("remove=emoji"),
        compute_hash("test_share=0.3"),
        compute_hash(own_typos),
    }
    (tmp_path / "mine.tsv").write_text("flim\tfilim\n")
    assert len(hashes | {compute_hash(own_typos)}) == 6
    assert compute_hash("license=MIT") == compute_hash()


def test_built_in_recipes_change_only_with_a_step_version():
    hashes = {version: recipe.load(version).resolve("tr")["hash"][:12] for version in recipe.list_versions()}
    assert hashes == {"v2.0": "320fc9fcac66", "v2.1": "b1f7e150907b", "v2.2": "78a53eafdf51", "v3.0": "e9afd986a14d"}


def test_a_recipe_file_extends_a_version(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "v2.2"\nadd = ["junk"]\nremove = ["emoji"]\nmin_tokens = 5\n')
    loaded = recipe.load(tmp_path / "mine.toml")
    assert loaded.name == "mine"
    assert set(loaded.steps) ^ set(recipe.load("v2.2").steps) == {"junk", "emoji", "min_tokens"}


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("min_item_review=1", "did you mean 'min_item_reviews'"),
        ("max_tokens=many", "max_tokens = 'many'"),
        ("remove=mask", "personal data"),
        ("remove=tokens", "'typos' needs the step 'tokens'"),
        ("split=time", "needs the dates"),
        ("test_share=0.9", "nothing to train on"),
        ("keep=rating", "every export has a column of that name"),
        ("keep=^.*$", "starts with a letter"),
        ("keep=a,a", "twice"),
    ],
)
def test_an_invalid_override_raises_with_its_cause(override, cause):
    with pytest.raises(CleaningError, match=cause):
        recipe.load("v2.2", [override])


def test_file_names_are_relative_to_the_recipe_that_gives_them_and_the_doi_is_not_inherited(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/typos.tsv").write_text("flim\tfilm\n")
    (tmp_path / "base/parent.toml").write_text('extends = "2.0"\ntypos = ["typos.tsv"]\ndoi = "10.1234/a"\nyear = 2026')
    (tmp_path / "child.toml").write_text('extends = "base/parent.toml"', encoding="utf-8-sig")
    resolved = recipe.load(tmp_path / "child.toml").resolve("tr")
    settings_by_step = {step["name"]: step["settings"] for step in resolved["steps"]}
    assert settings_by_step["typos"] == {"typos": {"flim": "film"}}
    assert (resolved["name"], resolved["card"]["doi"], resolved["card"]["year"]) == ("child", None, 2026)


@pytest.mark.parametrize(("content", "cause"), [('extends = "mine.toml"', "extends itself"), ("add = [", "not valid")])
def test_a_malformed_recipe_file_raises_with_its_cause(tmp_path, content, cause):
    (tmp_path / "mine.toml").write_text(content)
    with pytest.raises(TomlError, match=cause):
        recipe.load(tmp_path / "mine.toml")
