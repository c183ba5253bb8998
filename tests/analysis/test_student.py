import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import polygamma, stdtrit

from benchreport.analysis.student import critical_t, trigamma

DEGREES = st.floats(1, 6) | st.floats(1, 10_000)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(DEGREES, st.floats(-12, -0.7))
def test_critical_values_agree_with_scipy(df, exponent):
    assert critical_t(df, 10**exponent) == pytest.approx(-stdtrit(df, 10**exponent / 2), rel=1e-5)


@settings(derandomize=True, deadline=None)
@given(DEGREES)
def test_trigamma_agrees_with_scipy(df):
    assert trigamma(df / 2) == pytest.approx(polygamma(1, df / 2), rel=1e-9)
