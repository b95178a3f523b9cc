"""A workbook's memory use is bounded by its size, wherever its cells are."""

import zipfile

import pytest
import xlsxwriter

from crawler.errors import CrawlerError

ROWS = [["item", "rating", "text"], ["a", 4, "İyi"]]


def write_xlsx(path, outlying_cell):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Data")
        for index, row in enumerate(ROWS):
            sheet.write_row(index, 0, row)
        sheet.write(outlying_cell, "x")
    return path


@pytest.mark.parametrize("outlying_cell", ["Z1048576", "XFD1048576"])
def test_a_cell_far_outside_the_table_is_refused_by_sheet(tmp_path, read_files, outlying_cell):
    with pytest.raises(CrawlerError, match=r"a\.xlsx, sheet Data needs more than 25\d MB"):
        read_files(write_xlsx(tmp_path / "a.xlsx", outlying_cell))


def test_a_cell_within_the_limit_keeps_its_line_number(tmp_path, read_files):
    result = read_files(write_xlsx(tmp_path / "a.xlsx", "A50000"))
    assert (result.get_fields("text"), [line for line, _ in result.bad_rows]) == (["İyi"], [50_000])


def test_repeated_opendocument_cells_are_refused(tmp_path, read_files):
    cell = '<table:table-cell table:number-columns-repeated="40" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<document><table:table table:name="Data">{row}</table:table></document>')
    with pytest.raises(CrawlerError, match=r"a\.ods needs more than"):
        read_files(tmp_path / "a.ods")
