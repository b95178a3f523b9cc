import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.parsing.dates import parse_date


@pytest.mark.parametrize(
    ("text", "locale", "date", "is_approximate"),
    [
        ("27 Haziran 2023 tarihinde eklendi", "tr", dt.date(2023, 6, 27), False),
        ("5 ARALIK 2019", "tr", dt.date(2019, 12, 5), False),
        ("Publiée le 1er août 2020", "fr", dt.date(2020, 8, 1), False),
        ("Enviada em 3 de março de 2021", "pt", dt.date(2021, 3, 3), False),
        ("Publicada el 12 de enero de 2018", "es", dt.date(2018, 1, 12), False),
        ("Veröffentlicht am 9. Mai 2022", "de", dt.date(2022, 5, 9), False),
        ("Reviewed on March 4, 2020", "en", dt.date(2020, 3, 4), False),
        ("9/3/2025", "en", dt.date(2025, 9, 3), False),
        ("9/3/2025", "en-GB", dt.date(2025, 3, 9), False),
        ("9/3/2025", "tr", dt.date(2025, 3, 9), False),
        ("3 gün önce", "tr", dt.date(2026, 1, 7), True),
        ("dün", "tr", dt.date(2026, 1, 9), True),
        ("2 weeks ago", "en", dt.date(2025, 12, 27), True),
        ("bir ay önce yazıldı", "tr", dt.date(2025, 12, 10), True),
        ("4 Mart", "tr", dt.date(2025, 3, 4), True),
        ("04-Mar-20", "en", dt.date(2020, 3, 4), False),
        ("04.03.2020", "en", dt.date(2020, 3, 4), False),
        ("Rated 5 March 4th, 2020", "tr", dt.date(2020, 3, 4), False),
        ("sexta 18 setembro 2020", None, dt.date(2020, 9, 18), False),
        ("Mart 2020", "tr", None, False),
        ("10:52", "tr", None, False),
        ("2020-13-45", "tr", None, False),
    ],
)
def test_page_dates_are_parsed_by_locale(text, locale, date, is_approximate):
    assert parse_date(text, locale, dt.date(2026, 1, 10)) == (date, is_approximate)


@pytest.mark.parametrize("text", ["10:52 04.03.2020", "10:52-04.03.2020", "4 Mart 2020, 10:52", "4 Mart 20 10:52"])
def test_the_time_of_day_is_ignored(text):
    assert parse_date(text, "tr", dt.date(2026, 1, 10)) == (dt.date(2020, 3, 4), False)


@given(st.text("0123456789 ./-:,TMart", max_size=20))
def test_any_text_gives_a_date_or_none(text):
    date, is_approximate = parse_date(text, "tr", dt.date(2026, 1, 10))
    assert type(date) is dt.date or (date, is_approximate) == (None, False)
