"""A number that may mean something other than its digits is refused."""

import pytest

from derivations.errors import Refusal
from verify.claims.latex.sentences import _GOES_ON
from verify.claims.tables.markup import plain
from verify.claims.tables.numbers import Numbers


def test_a_raised_letter_after_a_whole_number_may_be_a_power():
    with pytest.raises(Refusal, match="may be a power"):
        Numbers().value(plain("$2^{n}$"))
    with pytest.raises(Refusal, match="may be a power"):
        Numbers().setting("p", plain("$2^{n}$"))
    assert Numbers().value(plain("$0.52^{a}$")).number == "0.52"


def test_a_number_with_an_alternative_goes_on():
    assert _GOES_ON.match(" or 0.8")
    assert not _GOES_ON.match(" or so")
