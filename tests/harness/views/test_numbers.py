import pytest
from hypothesis import given
from hypothesis import strategies as st

from chainmark.views.numbers import amount, duration


@given(st.floats(1e-9, 1e4))
def test_printed_numbers_keep_three_figures(value):
    number, unit = duration(value).replace(",", "").split()
    assert float(number) * {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1}[unit] == pytest.approx(value, rel=0.0051)
    text = amount(value * 1e6).replace(",", "")
    assert float(text.translate(str.maketrans({"k": "e3", "M": "e6", "G": "e9"}))) == pytest.approx(
        value * 1e6, rel=0.0051
    )
