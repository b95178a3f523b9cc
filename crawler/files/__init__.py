"""Reads reviews and items from files.

`discovery` turns paths into tables, with one module per format in `formats`. `table_inference` assigns fields to
a table's columns, `row_parser` converts its rows to records, `reader` streams the records, and `storing` stores them.
"""

from crawler.files.reader import read
from crawler.files.report import Report

__all__ = ["Report", "read"]
