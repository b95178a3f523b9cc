"""The operations on the installation, sites, sources and the store."""

from benchmarks.commands.operation import Operation
from benchmarks.commands.workspace import SOURCE, Workspace

INSTALLATION_OPERATIONS = [
    Operation("--help", has_input=False),
    Operation("doctor", lambda project: project.check_installation(), has_input=False),
    Operation("browser", lambda project: project.ensure_browser(), has_input=False),
    Operation("demo", prepare=Workspace.use_empty_home, has_input=False),
    Operation("db migrate", lambda project: project.migrate_schema()),
    Operation(call=lambda empty_project: empty_project.close(), note="stops the server", has_input=False),
    Operation(call=lambda stopped_project: stopped_project.open_database(), note="starts the server", has_input=False),
    Operation(call=lambda project: project.connect()),
    Operation(call=lambda project, connection: project.with_connection(connection).list_source_names()),
    Operation(call=lambda project: project.revoke_sessions()),
]

IMPORT_OPERATIONS = [
    Operation(
        "import {reviews_file} --source {new_source} --lang en",
        lambda project, reviews_file, new_source: project.import_files(reviews_file, new_source, lang="en"),
    ),
    Operation(
        f"import {{reviews_file}} --source {SOURCE} --dry-run",
        lambda project, reviews_file: project.preview_import(reviews_file, SOURCE),
        note="a dry run",
    ),
    Operation(
        "undo --source {new_imported_source} --yes",
        lambda project, new_imported_source: project.undo_import(new_imported_source),
    ),
]

SITE_OPERATIONS = [
    Operation("sites", lambda project: project.list_sites(), has_input=False),
    Operation(call=lambda project: project.list_site_names(), has_input=False),
    Operation("extract {page_file}", lambda project, page_file: project.extract_page(page_file), note="sample"),
    Operation("extract {page_url}", lambda project, page_url: project.preview_url(page_url), note="sample"),
    Operation("sites suggest {page_file}", lambda project, page_file: project.suggest_site(page_file), note="sample"),
    Operation(
        "crawl --source {new_crawled_source} beyazperde --base-url {site_url} --delay 0",
        lambda project, site_url, new_crawled_source: project.crawl_site(
            "beyazperde", base_url=site_url, source=new_crawled_source, delay=0
        ),
    ),
    Operation(
        "reparse --source {crawled_source}", lambda project, crawled_source: project.reparse_source(crawled_source)
    ),
    Operation(call=lambda crawl_result: crawl_result.raise_for_problems()),
    Operation(call=lambda crawl_result: crawl_result.to_dict()),
    Operation(call=lambda project, crawl_result: project.check_crawlable(crawl_result.source)),
    Operation(call=lambda project, new_source: project.ensure_public_source("beyazperde", new_source)),
]

SOURCE_OPERATIONS = [
    Operation("sources list", lambda project: project.list_sources()),
    Operation(call=lambda project: project.list_source_names()),
    Operation(call=lambda project: project.list_source_statuses()),
    Operation(call=lambda project: project.get_source_revision(SOURCE)),
    Operation(call=lambda project: project.get_source_statistics(SOURCE)),
    Operation(call=lambda project: project.find_stored_names("authors", "u00", source=SOURCE)),
    Operation(call=lambda project: project.get_pseudonym(SOURCE, "u000033")),
    Operation(f"reviews --source {SOURCE}", lambda project: project.iter_reviews(SOURCE)),
    Operation(call=lambda project: project.read_reviews(SOURCE)),
    Operation(f"changes --source {SOURCE} --since 2000-01-01 --json", lambda project: project.iter_changes(SOURCE, 0)),
    Operation(call=lambda project: project.list_changes(SOURCE, 0)),
    Operation(call=lambda project: project.summarize_changes(SOURCE, 0)),
    Operation(call=lambda changes: changes.to_dicts()),
    Operation(call=lambda changes: changes.to_polars()),
    Operation(call=lambda project: project.update_search_index(), note="one batch"),
    Operation(call=lambda project: project.search_reviews("guitar cable"), prepare=Workspace.complete_search_index),
    Operation(call=lambda project: project.list_review_versions(1)),
    Operation(
        call=lambda project, new_imported_source, new_source: project.correct_source(
            new_imported_source, name=new_source
        )
    ),
    Operation(
        "sources remove {new_imported_source} --yes",
        lambda project, new_imported_source: project.remove_source(new_imported_source),
    ),
]

# They take longer with every export and run, so they come last. An erasure also changes the reviews.
WHOLE_STORE_OPERATIONS = [
    Operation("db backup {new_path}", lambda project, new_path: project.create_backup(new_path)),
    Operation(
        "db restore {backup_file}",
        lambda empty_project, backup_file: empty_project.restore_backup(backup_file),
        prepare=Workspace.use_empty_home,
    ),
    Operation(
        f"erase --source {SOURCE} --author {{new_author}} --yes",
        lambda project, new_author: project.erase_author(SOURCE, new_author),
    ),
]
