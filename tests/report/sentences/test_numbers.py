import pytest

from benchreport.report.numbers import format_interval, format_percent, format_ratio, format_value


@pytest.mark.parametrize(
    ("write", "number", "text"),
    [
        (format_ratio, 0.912, "0.91"),
        (format_ratio, 0.0042, "0.0042"),
        (format_ratio, 12.34, "12.3"),
        (format_value, 22031.4, "22,031"),
        (format_value, 3.875, "3.88"),
        (format_value, 99.96, "100"),
        (format_percent, -0.22, "22%"),
        (format_percent, 0.026, "2.6%"),
        (format_value, -5.78e-5, "-0.0000578"),
    ],
)
def test_numbers_keep_the_figures_that_matter(write, number, text):
    assert write(number) == text


def test_an_interval_is_rounded_outwards_and_keeps_its_side_of_one():
    assert format_interval(0.887, 0.941) == "0.88–0.95"
    assert format_interval(0.9, 0.996) == "0.900–0.996"
    assert format_interval(0.9, 0.99996) == "0.90000–0.99996"
    assert format_interval(17.66, 17.74) == "17.6–17.8"
    assert format_interval(0.0566, 0.0568) == "0.056–0.057"
