import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.files.date_column import DateColumn
from crawler.files.report import BadRow
from crawler.parsing.dates import parse_date


def write_dates(write_file, *dates):
    return write_file("a.jsonl", [{"item": "a", "text": "x", "date": date} for date in dates])


def test_common_date_formats_are_parsed(write_file, read_files):
    formats = ["2024-02-01", "2024-02-01T23:30:00+03:00", "2024/2/1", "01.02.2024", "1.2.24 14:05", 20240201, 45323]
    formats += [1706745600, "1706745600000", "1 Şubat 2024", "February 1, 2024 at 3:05 PM", "01-Feb-24"]
    result = read_files(write_dates(write_file, *formats, "2024", "Şubat 2024", "3 gün önce", "2024-02-31"))
    assert result.get_fields("date") == [dt.date(2024, 2, 1)] * len(formats) + [None] * 4
    assert result.report.bad_cells_by_field == {"date": 4}


def test_a_later_date_determines_the_order_of_day_and_month(write_file, read_files):
    assert read_files(write_dates(write_file, "01/02/2024", "13/02/2024")).get_fields("date")[0] == dt.date(2024, 2, 1)
    assert read_files(write_dates(write_file, "01/02/2024", "02/13/2024")).get_fields("date")[0] == dt.date(2024, 1, 2)
    assert read_files(write_dates(write_file, "01/02/2024"), date_order="mdy").get_fields("date") == [
        dt.date(2024, 1, 2)
    ]


def test_an_ambiguous_date_is_named_and_not_guessed(write_file, read_files):
    with pytest.raises(CrawlerError, match=r"line 2: the date '01/02/2024' is ambiguous.*--date-order"):
        read_files(write_dates(write_file, "03/03/2024", "01/02/2024", "04/05/2024"))
    with pytest.raises(CrawlerError, match="02/13/2024 has the month first, and other dates have the day first"):
        read_files(write_dates(write_file, "13/02/2024", "02/13/2024"))


@pytest.mark.parametrize(
    "text",
    [
        "Thursday, February 1, 2024",
        "Thu, 01 Feb 2024 10:00:00 +0300",
        "Thu Feb 01 10:00:00 +0000 2024",
        "Thu Feb  1 10:00:00 EST 2024",
        "2024-02-01 10:00:00.123456-08",
        "2024-02-01T10:00:00Z",
        "2024 Feb 1",
        "1/Feb/2024",
        "01FEB2024",
        "1 ŞUBAT 2024 Perşembe 14.05",
        "1 Subat 2024",
        "1st of February 2024, 3 pm",
    ],
)
def test_weekdays_times_and_month_spellings_are_accepted(text):
    assert DateColumn("tr", None).parse_cell(text)[0] == dt.date(2024, 2, 1)


@pytest.mark.parametrize("text", ["1-3 February 2024", "2024-02-01 to 2024-02-05", "1 Şubat", "1 Şubat 10:24", "nan1"])
def test_a_range_or_a_partial_date_is_a_bad_cell(text):
    with pytest.raises(BadRow, match="not a valid day, month and year"):
        DateColumn("tr", None).parse_cell(text)


@given(
    st.dates(dt.date(1970, 1, 1), dt.date(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%y 10:52", "%d %B %Y", "%b %d, %Y", "%d-%b-%y"]),
)
def test_files_and_pages_parse_a_date_identically(date, date_format):
    text = date.strftime(date_format)
    assert DateColumn("tr", "dmy").parse_cell(text)[0] == parse_date(text, "tr", date).date == date


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2024-02-01T23:30:05.123+03:00", dt.time(23, 30, 5)),
        ("February 1, 2024 at 3:05 PM", dt.time(15, 5)),
        ("1.2.24 12:05 am", dt.time(0, 5)),
        (1706783400000, dt.time(10, 30)),
        (45323.75, dt.time(18)),
        (dt.datetime(2024, 2, 1, 9, 12), dt.time(9, 12)),
        ("2024-02-01 00:00:00", None),
        ("2024-02-01", None),
    ],
)
def test_the_time_of_day_is_kept_as_written(value, expected):
    assert DateColumn("tr", None).parse_cell(value) == (dt.date(2024, 2, 1), expected)


def test_the_time_may_have_its_own_column(write_file, read_files):
    result = read_files(write_file("a.csv", "Tarih,Saat,Yorum\n01.02.2024,14:05,x\n"))
    assert result.get_fields("date", "time") == [(dt.date(2024, 2, 1), dt.time(14, 5))]
