"""A crawl's state in Postgres, and the checks that decide its outcome."""
