"""A loss's formulas as a paper would state them: in general, and in the balanced canonical setting."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import sympy

from derivations.chain_rule import value_gradient_hessian, weighted_second_moment
from derivations.errors import BadLoss, Unresolved
from derivations.frame import Frame, frame_of
from derivations.gaussian import Expectation, NormalIntegral, m, sigma
from derivations.lda_law import lda_covariance
from derivations.loss import Loss
from derivations.pieces import Piece
from derivations.pointwise import Least, eta
from derivations.pointwise_forms import closed_forms, least_at, theta
from derivations.population import Population
from derivations.risk import ASSEMBLY, margin_risk, margin_score, readable
from derivations.scalar import decimal_text
from derivations.special import phi, s

Delta, slope = sympy.symbols("Delta beta_1", positive=True)
_z = sympy.Symbol("z", real=True)
# A longer line of LaTeX source tends to overrun the page.
LINE_LENGTH = 170


class Equation(NamedTuple):
    """One equation, as text and as a row of amsmath's align."""

    text: str
    latex: str

    @property
    def standalone(self) -> str:
        """The LaTeX, for a display of its own."""
        return self.latex.replace("&=", "=").replace("\\\\\n&\\quad", "")


class Paragraph(NamedTuple):
    """`lead_in` introduces the equations, as text and as LaTeX."""

    lead_in: Equation
    equations: list[Equation]


def write_up(loss: Loss) -> list[Paragraph]:
    risk, risk_integrals = _abbreviated(margin_risk(loss), 4, "I")
    score, score_integrals = _abbreviated(margin_score(loss), 2, "J")
    thresholds = margin_risk(loss).thresholds
    moments = [equation_of(str(a), sympy.latex(a), value) for a, value in thresholds]
    for letter, values in (("D", risk), ("Q", score)):
        moments += [equation_of(f"{letter}{k}", f"{letter}_{k}", readable(v)) for k, v in enumerate(values)]
    paragraphs = [
        Paragraph(sentence("The loss of the margin {s} is"), [definition(loss.pieces)]),
        Paragraph(
            sentence(
                "For Gaussian components with probabilities {w} and labels {y}, sampled at random, "
                "with no class weights and no ridge,"
            ),
            [Equation(text, latex.replace("=", "&=", 1)) for text, latex in ASSEMBLY],
        ),
        Paragraph(
            Equation(
                "Here Dj and Qj are the j-th derivatives in m of E ρ(s) and E ρ′(s)², for s ~ N(m, σ²):",
                r"Here $\tilde\mu$ and $\tilde\Sigma$ are the mean and covariance of $(1, x)$ in a "
                r"component, and $D_j$ and $Q_j$ are the $j$-th derivatives in $m$ of $E\rho(s)$ "
                r"and $E\rho'(s)^2$, for $s \sim N(m, \sigma^2)$:",
            ),
            moments,
        ),
    ]
    if integrals := risk_integrals + score_integrals:
        lead_in = Equation(
            "With z = (s − m)/σ and Hermite's polynomials He_j, the parts that stay integrals are",
            r"With $z = (s - m)/\sigma$ and Hermite's polynomials $He_j$, the parts that stay integrals are",
        )
        paragraphs.append(Paragraph(lead_in, integrals))
    return [
        *paragraphs,
        Paragraph(_BALANCED, [equation_of(*line) for line in balanced(risk, score, thresholds)]),
    ]


def pointwise_write_up(loss: Loss) -> list[Paragraph]:
    """Nothing for a family whose minimiser changes its form with its parameters."""
    try:
        found, at_half = closed_forms(loss), least_at(loss, sympy.S.Half)
    except (BadLoss, Unresolved):
        return []
    equations = []
    for name, latex, variable in (
        ("minimiser", "f^*", eta),
        ("least_risk", "C^*", eta),
        ("psi", r"\psi", theta),
    ):
        for forms in found:
            ends = [end if variable == eta else 2 * end - 1 for end in forms[:2]]
            where = _filled("for {} < {} < {}", ends[0], variable, ends[1])
            if (value := getattr(forms, name)) is not None:
                line = equation_of(name, latex, value)
            elif name == "minimiser" and not forms.least.stretch:
                line = _any_between(forms.least)
            else:
                line = Equation(f"{name} has no closed form", rf"{latex} &\text{{ has no closed form}}")
            equations.append(Equation(f"{line.text} {where.text}", rf"{line.latex} \quad {where.latex}"))
    if at_half.lower != at_half.upper:
        line = _any_between(at_half)
        equations.append(
            Equation(f"{line.text} at eta = 1/2", rf"{line.latex} \quad \text{{at }} \eta = 1/2")
        )
    return [Paragraph(_POINTWISE, [Equation(each.text.replace("\\", ""), each.latex) for each in equations])]


def _any_between(least: Least) -> Equation:
    ends = _filled("is not unique: any from {} to {}", least.lower, least.upper)
    return Equation(f"minimiser {ends.text}", rf"f^* &\ {ends.latex}")


def _filled(template: str, *values: sympy.Expr) -> Equation:
    words = re.sub(r"[a-z][a-z: ]*", lambda found: rf"\text{{{{ {found[0]}}}}}", template)
    return Equation(template.format(*map(_text, values)), words.format(*map(_latex, values)))


def as_latex(paragraphs: list[Paragraph]) -> str:
    """Text for a document's body; it needs amsmath."""
    blocks = []
    for lead_in, equations in paragraphs:
        rows = " \\\\\n".join(equation.latex for equation in equations)
        blocks.append(f"{lead_in.latex}\n\\begin{{align*}}\n{rows}\n\\end{{align*}}")
    return "\n".join(blocks)


_POINTWISE = Equation(
    "Where P(y = 1 | x) = eta, the minimiser of eta·ρ(f) + (1 − eta)·ρ(−f) is odd about eta = 1/2 and its "
    "least_risk even. With the ψ-transform, they are",
    r"Where $P(y = 1 \mid x) = \eta$, the minimiser $f^*$ of $\eta\rho(f) + (1 - \eta)\rho(-f)$ is odd about "
    r"$\eta = 1/2$, and its least value $C^*$ even. With the $\psi$-transform, they are",
)
_BALANCED = Equation(
    "In the canonical setting with equal priors and equal costs, β₀ = 0, m = Δβ₁/2 and σ = β₁; "
    "β₁ solves S[1] = 0; H, G and V are diagonal, each further entry equal to the first; and",
    r"In the canonical setting with equal priors and equal costs, $\beta_0 = 0$, $m = \Delta\beta_1/2$ and "
    r"$\sigma = \beta_1$; $\beta_1$ solves $S_1 = 0$; $H$, $G$ and $V$ are diagonal, "
    "each further entry equal to the first; and",
)


def balanced(
    risk: list[sympy.Expr], score: list[sympy.Expr], thresholds: tuple[tuple[sympy.Symbol, sympy.Expr], ...]
) -> list[tuple[str, str, sympy.Expr]]:
    """Each line's name, its LaTeX and its value. Both classes have one margin law, so one Dₖ serves them."""
    frame, beta, at = _canonical_frame(), sympy.Matrix([0, slope]), {m: Delta * slope / 2, sigma: slope}
    _, gradient, hessian = value_gradient_hessian(frame, beta, lambda *_: [d.xreplace(at) for d in risk])
    moment = weighted_second_moment(frame, beta, lambda *_: [q.xreplace(at) for q in score])
    lines = [(str(a), sympy.latex(a), value.xreplace(at).expand()) for a, value in thresholds]
    entries = [("S[1]", "S_1", gradient[1])]
    for name, matrix in (("H", hessian), ("G", moment)):
        entries += [(f"{name}[{i}, {i}]", f"{name}_{{{i}{i}}}", matrix[i, i]) for i in (0, 1)]
    lines += [(name, latex, readable(_flat(value))) for name, latex, value in entries]
    # Each rule's excess error is proportional to its intercept's variance over its squared slope.
    first_h, first_g = sympy.symbols("H_00 G_00")
    are = _lda_intercept_variance() / Delta**2 / (first_g / first_h**2 / slope**2)
    return [*lines, ("are", r"\mathrm{ARE}", are)]


@cache
def _canonical_frame() -> Frame:
    return frame_of(Population.canonical(Delta))


@cache
def _lda_intercept_variance() -> sympy.Expr:
    return sympy.expand(lda_covariance(_canonical_frame())[0, 0])


def _flat(value: sympy.Expr) -> sympy.Expr:
    hidden = {part: sympy.Dummy() for part in sympy.ordered(value.atoms(sympy.Function))}
    return value.xreplace(hidden).expand().xreplace({dummy: part for part, dummy in hidden.items()})


def _abbreviated(moment: Expectation, highest: int, letter: str) -> tuple[list[sympy.Expr], list[Equation]]:
    """The derivatives with a symbol for the integrals of each order, and the line that defines it."""
    values = moment.derivatives(highest)
    pieces = sorted(moment.value.atoms(NormalIntegral), key=sympy.default_sort_key)
    if not pieces:
        return values, []
    # Every piece's integral of one order has the same coefficient, so the first stands for their sum.
    names = {
        part: sympy.Symbol(f"{letter}_{part.args[0]}") * int(part.args[1:] == pieces[0].args[1:])
        for part in sympy.Tuple(*values).atoms(NormalIntegral)
    }
    kernel = sympy.Function("He_j")(_z) * phi(_z) / sigma
    terms = [
        Equation(
            f"∫ ({_text(f)})·He_j(z)·phi(z)/sigma ds from {_text(lower)} to {_text(upper)}",
            rf"\int_{{{_latex(lower)}}}^{{{_latex(upper)}}} "
            rf"{_latex(f, grouped=True)} \, {_latex(kernel)} \, ds",
        )
        for _, f, lower, upper, *_ in (piece.args for piece in pieces)
    ]
    text, latex = " + ".join(t.text for t in terms), " \\\\\n&\\quad + ".join(t.latex for t in terms)
    return [v.xreplace(names) for v in values], [Equation(f"{letter}_j = {text}", f"{letter}_j &= {latex}")]


def definition(pieces: Sequence[Piece], name: str = "ρ(s)", latex_name: str = r"\rho(s)") -> Equation:
    *inner, last = pieces
    if not inner:
        return equation_of(name, latex_name, last.expression)
    cases = [f"{_text(piece.expression)} for s < {_text(piece.upper)}" for piece in inner]
    text = "; ".join([*cases, f"then {_text(last.expression)}"])
    rows = [
        f"{_latex(f)} & " + rf"{_latex(lower)} \le " * (lower != -sympy.oo) + f"s < {_latex(upper)}"
        for lower, upper, f in inner
    ]
    rows.append(rf"{_latex(last.expression)} & s \ge {_latex(last.lower)}")
    return Equation(
        f"{name} = {text}", latex_name + r" &= \begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"
    )


def sentence(template: str) -> Equation:
    return Equation(template.replace("{", "").replace("}", ""), template.replace("{", "$").replace("}", "$"))


def equation_of(name: str, latex_name: str, value: sympy.Expr) -> Equation:
    value = value.replace(sympy.exp, lambda exponent: sympy.exp(exponent.expand()))
    latex = _latex(value)
    if len(latex) > LINE_LENGTH and value.is_Add:
        rows = [""]
        for term in map(_latex, value.as_ordered_terms()):
            rows += [""] * (bool(rows[-1]) and len(rows[-1] + term) > LINE_LENGTH)
            rows[-1] += f" {term}" if term.startswith("-") else f" + {term}"
        latex = " \\\\\n&\\quad".join(rows).removeprefix(" +").strip()
    return Equation(f"{name} = {_text(value)}", f"{latex_name} &= {latex}")


def _text(value: sympy.Expr) -> str:
    text = sympy.sstr(value, order="rev-lex" if value.has(s) else None)
    return decimal_text(value) if value.is_infinite else text.replace("**", "^")


def _latex(value: sympy.Expr, grouped: bool = False) -> str:
    text = sympy.latex(value, order="rev-lex" if value.has(s) else None)
    return rf"\left({text}\right)" if grouped and (value.is_Add or text.startswith("-")) else text
