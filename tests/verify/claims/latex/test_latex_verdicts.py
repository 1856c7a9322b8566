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


def _file(latex, scope="", notation="", define=""):
    return f"latex = '''{latex} '''\n{scope}", f"[notation]\n{notation}\n[define]\n{define}"


U, TWO = "over = { u = '[1, 2]' }", "setting = { delta = 2 }"
HALF, BAYES = "h = 'Delta/2'", "R = 'bayes_error'"
PRIORS = "'\\pi_+' = 'prior'\n'\\pi_-' = '1 - prior'"
OWN_PHI, SCALED = "'phi(z)' = 'exp(-z)'", "'M(c)' = 'c*eye(2)'"
NORM = "'f(x)'.latex = 'f(x) = \\|x\\|'"


@pytest.mark.parametrize(
    "parts",
    [
        (r"\int_0^2 h\,d\Delta = 1", TWO, "", HALF),
        (r"\int_0^2 h\,dD = 1", "", "D = 'Delta'", HALF),
        (r"\int_0^1 \pi_-\,d\pi_+ = \frac12", "", PRIORS),
        (r"\int_0^u u\,du = u^2/2", U),
        (r"\int_0^1 t\int_0^1 t\,dt\,dt = \frac14",),
        (r"\int_0^1 h x\,dx + \int_0^1 s\,ds + \int_0^1 p\,dp = \frac32", TWO, "", HALF),
        (r"\int_0^1 H\,dH + \int_0^1 \lambda\,d\lambda = 1",),
        (r"\int_0^1 R\,dt = R", TWO, BAYES),
        (r"A(u) = u/2", U, "'A(z)' = 'integral(z*u, u, 0, 1)'"),
        (r"A(2) = 2", "", "'A(t)' = 'integral(t, t, 0, t)'"),
        (r"K(2) = 2R", TWO, f"{BAYES}\n'K(c)' = 'c*bayes_error'"),
        (r"K(2) = \Phi(-1)", "", "'K(d)' = 'bayes_error(delta=d)'"),
        (r"f(1/4) = 3/4", "", PRIORS, r"'f(prior)'.latex = 'f(\pi_+) = \pi_-'"),
        (r"\phi(0) = 1", "", "", OWN_PHI),
        (r"F'(0) = \phi(0)", "", "F = 'Phi'"),
        (r"\|M(u)\|_F^2 = 2u^2", U, "", SCALED),
        (r"\|v(u)\| = 5u", U, "", "'v(c)' = '[3*c, 4*c]'"),
        (r"f(v) = 5", "", "", f"{NORM}\nv = '[3, 4]'"),
        (r"f(-2) = 2", "", "", "'f(V)'.latex = 'f(V) = |V|'"),
        (r"\sqrt[k]{-8} = -2", "setting = { k = 3 }"),
        (r"\sqrt[2k+1]{-32} = -2", "setting = { k = 2 }"),
        (r"\sqrt[k]{u^2} = u", U + "\nsetting = { k = 2 }"),
        (r"\Phi(\Delta) = \Phi(2) \tag{$\Delta = 2$}", TWO),
    ],
)
def test_a_name_means_what_its_author_bound_it_to(verdict, parts):
    assert verdict(*_file(*parts)) == "confirmed"


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("cannot be integrated", (r"\int_0^2 R\,d\Delta = 1", TWO, BAYES)),
        ("cannot be integrated", (r"\int_1^2 C\,dp = 1", TWO, "C = 'excess_constant(lda)'")),
        ("Rename one", (r"\int_0^1 g\,du = 1", U, "", "g = 'u^2'")),
        ("Rename one", (r"\int_0^1 g\,du = 1", U, "g = 'u^2'")),
        ("may follow", (r"\int_0^1 \pi_+\,d\pi_- = 1", "", PRIORS)),
        ("may follow", (r"\int_0^1 L\,db = 1", TWO, "L = 'risk(hinge)'\nb = 'beta(hinge)[1]'")),
        ("Rename one", ("f(4) = 1", "", "N = 'n'", "'f(n)'.latex = 'f(m) = m/N'")),
        ("may follow", ("f(4) = 4", TWO, "", HALF + "\n'f(z)'.latex = 'f(\\Delta) = h^2'")),
        ("does not reach", ("f(4) = 4", TWO, "", HALF + "\ng = 'h^2'\n'f(h)'.latex = 'f(h) = g'")),
        ("does not reach", ("K(3) > 1", TWO, "'K(p)' = 'p*excess_constant(lda)'")),
        ("does not reach", ("K(3) > 1", U, "'K(u)' = 'u*g'", "g = 'u^2'")),
        ("is an abbreviation", (r"\int_0^2 R\,dD = 1", TWO, BAYES, "D = 'Delta'")),
        ("does not use", (r"\int_0^1 L(b)\,db = 1", TWO, "'L(b)' = 'risk(hinge)'")),
        ("another letter", (r"\int_0^1 b\|\bm{b}\|\,db = 1", TWO, r"'\bm{b}' = 'mu_pos'")),
        ("a derivative", (r"\phi'(0) = 0", "", "", OWN_PHI)),
        ("a derivative", (r"\Phi'(0) = 1", "", "", OWN_PHI)),
        ("is unknown", (r"\varphi(0) = 1", "", "", OWN_PHI)),
        ("is unknown", (r"\phi(0) = 1", "", "", r"'phi(z)'.latex = '\ell(z) = 1 + z'")),
        ("the density", (r"\int_0^1 d\Phi(t) = 1", "", "", OWN_PHI)),
        ("the density", (r"\int_0^1 d\Phi(t) = 1", "", r"'\Phi' = 'sigmoid'")),
        ("Rename it", ("e^{1} = 2", "", "", "'exp(z)' = '2^z'")),
        ("Rename it", ("|-2| = 2", "", "", "'abs(z)' = 'z'")),
        ("several norms", (r"\|M(u)\|_2 = u", U, "", SCALED)),
        ("several norms", (r"\|A\| = 1", U, "", "A = 'eye(2) if u < 3 else -eye(2)'")),
        ("several norms", (r"\|A\| = 1", "", "", "A = '[eye(2), eye(2)]'")),
        ("number is needed", ("f(A) = 1", "", "", f"{NORM}\nA = 'eye(2)'")),
        ("adds", (r"\Phi(\Delta) = \Phi(2) \tag{$\Delta = 2$}",)),
        ("adds", (r"\Phi(\Delta) = \Phi(2) \quad\text{for } \Delta = 2", "setting = { p = 2 }")),
    ],
)
def test_a_name_that_may_mean_two_things_is_refused(verdict, words, parts):
    with pytest.raises(Refusal, match=words):
        verdict(*_file(*parts))


@pytest.mark.parametrize("holds", ["2²^3 == 64", "2² ** 3 == 64", "Max(1,000, 2) == 2"])
def test_pasted_text_with_two_readings_is_refused(verdict, holds):
    with pytest.raises(Refusal, match=r"Add brackets|within a number"):
        verdict(f"holds = '{holds}'")


@pytest.mark.parametrize("column", ["[1, 0]", "[[1], [0]]", "block([[1], [0]])", "block([[1, 0]]).T"])
def test_a_quadratic_form_is_a_number_however_its_vector_is_typed(verdict, column):
    define = f"define = {{ a = '{column}', b = '[2, 5]' }}\n"
    assert verdict(define + 'latex = "|a\'b - 5| < 1"') == "refuted"
    assert verdict(define + 'latex = "(a\'b)^t > 3"\nsetting.t = 2') == "confirmed"


def test_bars_around_a_matrix_less_a_number_are_no_determinant(verdict):
    assert verdict("latex = '|\\Sigma - 3| > 1'\nsetting = { delta = 2, covariance = 1 }") == "confirmed"


@pytest.mark.parametrize("name", ["x", "y"])
def test_the_point_of_an_influence_is_no_abbreviation(verdict, name):
    with pytest.raises(Refusal, match="whose influence"):
        verdict(f"holds = 'influence(squared)[0] > 0'\nsetting.delta = 2\ndefine.{name} = '1'")


@pytest.mark.parametrize(("u", "expected"), [("0.9", "refuted"), ("0.7", "confirmed")])
def test_an_end_that_mentions_infinity_may_be_finite(verdict, u, expected):
    notation = "notation = { 'A_\\infty' = 'are(exponential, p=inf)' }"
    keys = f"latex = 'u \\in (0, A_\\infty)'\nsetting = {{ delta = 2, u = {u} }}\n{notation}"
    assert verdict(keys) == expected


def test_a_gap_narrower_than_a_float_still_refutes(verdict):
    assert (
        verdict("loss = 'hinge'\nover.eta = '[0.49999999999999999999, 1)'\nholds = 'minimiser == 1'")
        == "refuted"
    )


def test_a_whole_number_in_disguise_is_no_obstacle(verdict):
    assert verdict("latex = '\\log_2 8 + u = 3 + u'\nover.u = '[1, 2]'") in ("confirmed", "supported")
