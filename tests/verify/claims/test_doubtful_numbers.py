"""A number that may mean something other than its digits is refused."""

import pytest

from derivations.errors import Refusal
from verify.claims.latex.manuscript import Manuscript
from verify.claims.latex.sentences import Prose
from verify.claims.tables.markup import plain
from verify.claims.tables.numbers import Numbers


def test_a_raised_letter_after_a_whole_number_may_be_a_power():
    with pytest.raises(Refusal, match="may be a power"):
        Numbers().value(plain("$2^{n}$"))
    with pytest.raises(Refusal, match="may be a power"):
        Numbers().setting("p", plain("$2^{n}$"))
    assert Numbers().value(plain("$0.52^{a}$")).number == "0.52"


@pytest.mark.parametrize(
    "cell",
    [
        r"$1\frac{1}{2}$",
        r"$\frac12 5$",
        "1½",
        "~0.14",
        "0.159<sub>1</sub>",
        "2.8 ± 0.1 × 10^-7",
        "0.17 ± 10.00%",
    ],
)
def test_a_cell_is_not_read_as_the_digits_in_it(cell):
    with pytest.raises(Refusal):
        Numbers().value(plain(cell))
    with pytest.raises(Refusal):
        Numbers().setting("delta", plain(cell))


def test_a_plain_fraction_or_error_is_read():
    assert Numbers().setting("k", plain(r"$-\frac{1}{2}$")) == "-1/2"
    assert Numbers().value("0.76 ± 1e-2").tolerance == "0.015"
    assert Numbers().value("15.87 ± 0.10%").number == "0.1587"


def number_in(sentence, folder):
    (path := folder / "paper.tex").write_text(f"The error is {sentence}.", encoding="utf-8")
    return Prose(Manuscript.at(path)).number_after("error is")[0]


@pytest.mark.parametrize(
    "amount",
    [
        *("0.7 or 0.8", "2.9 x $10^{-7}$", "2.9 times $10^{-7}$", "2.9 in ten million", "2.9 in $10^7$"),
        *("0.29 ppm", "2.9 per 1000", "3 parts in 8", r"1\nicefrac12", "1 1/2", "0.2 plus or minus 0.1"),
    ],
)
def test_the_start_of_an_amount_is_not_a_number(amount, tmp_path):
    with pytest.raises(Refusal, match="goes on"):
        number_in(amount, tmp_path)


@pytest.mark.parametrize("words", ["or so", "in a mixture", "perhaps", "in Table 10"])
def test_other_words_may_follow_a_number(words, tmp_path):
    assert number_in(f"1.3 {words}", tmp_path) == "1.3"


@pytest.mark.parametrize(
    "amount",
    [
        *(r"15.9 and 6.7\%", r"15.9, 6.7, or 2.3\%", r"15.9 vs.\ 6.7\%", r"15.9 (\%)", "15.9, in per cent"),
        *(r"15.9\footnote{Rounded.}\%", r"15.9 (SVM) and 6.7\% (LDA)", "0.10 through 0.20", r"0.1$\sim$0.2"),
        *(r"0.5 $\operatorname{erfc}(1)$", r"1 $-$ $\Phi(1)$", r"1 minus $\Phi(1)$", r"$1$--$\Phi(1)$"),
        *(
            r"0.1 + \Phi(-1)",
            r"\num{0.158 66}",
            "0.20 or less",
            "0.20 at most",
            "0.2 or higher",
            "$0.76$ $n$",
        ),
    ],
)
def test_a_number_is_not_cut_from_its_unit_its_formula_or_its_bound(amount, tmp_path):
    with pytest.raises(Refusal, match="goes on"):
        number_in(amount, tmp_path)


@pytest.mark.parametrize(
    ("words", "number"),
    [
        *((f"15.9{unit}", "15.9%") for unit in (" Percent", "-percent", "％", r"\,\%", " per-cent")),
        *((f"0.159{rest}", "0.159") for rest in (r" (15.9\%)", r", or 15.9\%", r" with 10\% noise")),
        *((f"0.159{rest}", "0.159") for rest in (r" $(\Delta = 2)$", " -- a small one", "---small", "$^*$")),
        (r"0.159. Others are given in percent", "0.159"),
        ("$- 0.3$", "- 0.3"),
    ],
)
def test_a_number_keeps_its_own_unit(words, number, tmp_path):
    assert number_in(words, tmp_path) == number


@pytest.mark.parametrize(
    ("sentence", "after", "reason"),
    [
        ("It is between 0.1 and 0.2.", "is between", "is a bound"),
        ("It is less than 0.2.", "than", "is a bound"),
        ("The error – 0.159 – is small.", "error", "a dash or a minus"),
    ],
)
def test_what_stands_before_a_number_may_change_it(sentence, after, reason, tmp_path):
    (path := tmp_path / "paper.tex").write_text(sentence, encoding="utf-8")
    with pytest.raises(Refusal, match=reason):
        Prose(Manuscript.at(path)).number_after(after)
