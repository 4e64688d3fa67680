import pytest

from host.data.labels import plain_label


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" FIRE.", "fire"),
        ("1.0", "fire"),
        ("No fire", "background"),
        ("clean-air", "background"),
        ("Smoldering", "smouldering"),
        ("ｄｕｓｔ", "dust"),
        ("", ""),
        ("-1", "-1"),
        ("🔥", "🔥"),
        ("Candle test", "candle_test"),
    ],
)
def test_spellings(typed, meant):
    assert plain_label(typed) == meant
