"""Quick commands don't import the libraries that take a large part of a second."""

import subprocess
import sys

SCRIPT = """
import sys
import derlem.cli, derlem.api.project, derlem.api.crawl_plans, derlem.api.backups, training.topics.encoder
print(*{"polars", "scrapy", "sklearn", "torch"} & sys.modules.keys())
"""


def test_opening_a_project_planning_a_crawl_and_backing_up_import_no_slow_library():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == []
