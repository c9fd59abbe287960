"""Short texts with one letter outside of ASCII, which are the hardest to tell the encoding of."""

import pytest

from dbt_lineagex.inputs.text import decode

TEXTS = ["name: é\n", "né,b\n1,2\n", "select '€' x", "-- ©\nselect 1 ", "select '„Maß“, größer'", "id\n"]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_is_read_with_or_without_a_mark(text, encoding, mark):
    assert decode((mark + text.replace("\n", "\r\n")).encode(encoding)) == text


@pytest.mark.parametrize("text", TEXTS)
def test_windows_1252_is_read(text):
    assert decode(text.encode("cp1252")) == text


def test_an_empty_file_is_read_without_a_warning(caplog):
    assert (decode(b""), caplog.records) == ("", [])
