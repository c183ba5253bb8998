from hypothesis import given, settings
from hypothesis import strategies as st

from benchreport.report.charts.labels import text_width, wrap
from benchreport.report.markdown import one_line


def test_a_label_breaks_between_its_words():
    assert wrap("points-notcovered-si_range=100", 120) == ["points-notcovered-", "si_range=100"]


@settings(derandomize=True, max_examples=200)
@given(st.text(max_size=200), st.integers(20, 400))
def test_wrapping_loses_nothing_and_fits(text, width):
    lines = wrap(text, width)
    assert "".join(lines) == one_line(text)
    assert all(text_width(line.rstrip()) <= width for line in lines)
