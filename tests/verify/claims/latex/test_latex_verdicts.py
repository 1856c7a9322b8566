"""A claim in LaTeX gets the verdict of what it prints, or none."""

import pytest

import verify
from derivations.errors import Refusal

ARE = "setting = { delta = 2 }\nnotation = { A = 'are(hinge)' }"


@pytest.fixture
def verdict(tmp_path):
    def of(keys, preamble=""):
        path = tmp_path / "claims.toml"
        path.write_text(f"format_version = 2\n{preamble}\n[[claim]]\nid = 'a'\n{keys}", encoding="utf-8")
        return verify.check(path, routes=("symbolic",), jobs=1).claims[0].verdict

    return of


@pytest.mark.parametrize(
    ("keys", "preamble"),
    [
        ("latex = 'e^2 < e'\nover = { e = '(0, 1)' }", ""),
        ("latex = '\\epsilon^2 < 1'\ndefine = { e = '1/2' }\nnotation = { '\\epsilon' = 'e' }", ""),
        ("holds = 'f(2) == 4'", "[define]\n'f(e)'.latex = 'f(\\epsilon) = \\epsilon^2'"),
        ("latex = '\\sqrt[3]{-8} = -2'", ""),
        ("latex = '\\sqrt[3]{u^3} = u'\nover = { u = '(-2, 2)' }", ""),
        ("latex = 'u^2 > 1, \\quad u > 1'\nover = { u = '(1, 2)' }", ""),
        ("latex = 'u^2 > 1 \\quad\\text{for } u > 1 \\text{ and } u < 2'\nover = { u = '(1, 2)' }", ""),
    ],
)
def test_a_true_claim_is_confirmed(verdict, keys, preamble):
    assert verdict(keys, preamble) == "confirmed"


@pytest.mark.parametrize(
    ("keys", "preamble", "words"),
    [
        (f"latex = 'A > 0.5 \\quad\\text{{and}}\\quad A < 0.6'\n{ARE}", "", "but holds 2"),
        (f"latex = 'A < 0.5 \\quad\\text{{or}}\\quad A > 0.6'\n{ARE}", "", "alternatives"),
        (f"latex = '0.5 < A, \\qquad A < 0.6'\n{ARE}", "", "second claim"),
        ("latex = '\\Phi(u) > 0, \\quad \\Phi(u) < 0.6'\nover = { u = 'any' }", "", "second claim"),
        ("latex = '\\phi(-3)_+ = \\phi(0)'", "", "inside the function or outside"),
        ("latex = '50\\%^2 = 1/2'", "", "a power or a mark"),
        ("latex = '\\operatorname{tr}(\\Sigma)^{-1} = p'", "", "inside the function or outside"),
        ("holds = 'f(2) > 0'", "[define]\n'f(e)'.latex = 'f(\\epsilon) = \\epsilon e^2'", "'e' is unknown"),
        (
            "latex = '\\epsilon e^2 > 1'\ndefine = { e = '1/2' }\nnotation = { '\\epsilon' = 'e' }",
            "",
            "'e' is unknown",
        ),
    ],
)
def test_a_claim_with_two_readings_is_refused(verdict, keys, preamble, words):
    with pytest.raises(Refusal, match=words):
        verdict(keys, preamble)
