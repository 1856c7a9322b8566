import contextlib

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from derivations.errors import BadExpression, Refusal
from derivations.interval import Interval
from derivations.scalar import decimal_text, exact
from derivations.syntax import MAX_LENGTH, parse


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.667", sympy.Rational(667, 1000)),
        (0.1, sympy.Rational(1, 10)),
        ("2/3", sympy.Rational(2, 3)),
        ("−1.5e-2", sympy.Rational(-3, 200)),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2*3^2", 18),
        ("Inf", sympy.oo),
        ("-∞", -sympy.oo),
    ],
)
def test_typed_numbers_are_exact(text, value):
    assert exact(text) == value
    assert exact(decimal_text(exact(text))) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(1).__class__", "attribute access"),
        ("__import__('os')", "not mathematics"),
        ("lambda: 1", "a lambda"),
        ("[x for x in (1, 2)]", "not mathematics"),
        ("import os", "Cannot read"),
        ("1 # + 2", "hide the rest"),
        ("2j", "not mathematics"),
        ("9**9**9**9", "limit"),
        ("(10^300)^300", "limit"),
        ("exp(10^9*log(10))", "limit"),
        ("1e999", "limit"),
        ("-" * 200 + "1", "nests"),
        ("(" * 1000 + "1" + ")" * 1000, "Cannot read|nests"),
        ("1" * (MAX_LENGTH + 1), "limit"),
        ("1/0", "divides by zero"),
        ("sqrt(-1)", "not a real number"),
        ("nan", "NaN"),
        (" ", "empty"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_mathematics_is_refused(text, cause):
    with pytest.raises(BadExpression, match=cause):
        exact(text)


EXPRESSIONS = st.recursive(
    st.sampled_from(["s", "2", "0.5", "k"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*/^"), inner).map(lambda parts: "({}){}({})".format(*parts)),
        inner.map("-({})".format),
        inner.map("exp({})".format),
    ),
    max_leaves=8,
)


@given(EXPRESSIONS)
@settings(max_examples=100)
def test_a_tree_prints_as_text_that_parses_back(text):
    assert parse(str(parse(text))) == parse(text)


@given(st.text("s0123456789.e+-*/^(),<=Maxplog []_'\\\0Δ²", max_size=16))
@settings(max_examples=200)
def test_any_text_is_a_real_number_or_a_refusal(text):
    with contextlib.suppress(Refusal):
        assert exact(text).is_extended_real


def test_intervals_know_their_ends():
    interval = Interval.parse("[1, inf)")
    assert sympy.Integer(1) in interval
    assert sympy.Integer(1) not in Interval.parse("(1, 2]")
    assert str(interval) == "[1, inf)"
    with pytest.raises(BadExpression, match="empty"):
        Interval.parse("(2, 1)")
