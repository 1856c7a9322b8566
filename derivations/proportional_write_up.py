"""The equations of the limit p/n → κ for one loss, as a paper would state them."""

import sympy

from derivations.envelope import envelope_slope, is_quadratic, tau
from derivations.gaussian import expectation
from derivations.loss import Loss
from derivations.named_losses import parameter_symbol
from derivations.pieces import Piece
from derivations.risk import readable
from derivations.special import s
from derivations.write_up import Equation, Paragraph, definition, equation_of, sentence

_LINES = (
    (
        "m = y·(β₀ + μ′β),  σ² = β′Cβ + v·r²,  τ = v·t",
        r"m &= y(\beta_0 + \mu'\beta), \quad \sigma^2 = \beta' C \beta + v r^2, \quad \tau = v t",
    ),
    (
        "η = −E g(T),  γ = E g(T)²,  θ = E g′(T),  for T ~ N(m, σ²)",
        r"\eta &= -E g(T), \quad \gamma = E g(T)^2, \quad \theta = E g'(T), \quad T \sim N(m, \sigma^2)",
    ),
    ("0 = Σ w·y·η", r"0 &= \sum w y \eta"),
    ("(λI + Σ w·θ·C)·β = Σ w·y·η·μ", r"(\lambda I + \sum w \theta C) \beta &= \sum w y \eta \mu"),
    ("κ = t·(λ + Σ w·θ·v)", r"\kappa &= t (\lambda + \sum w \theta v)"),
    ("κ·r² = t²·Σ w·γ·v", r"\kappa r^2 &= t^2 \sum w \gamma v"),
    ("R = Σ w·Φ(−m/σ), on clean labels", r"R &= \sum w\, \Phi(-m/\sigma)"),
)
SYSTEM = Paragraph(
    sentence(
        "This system is for no class weights or costs. A component has the probability {w}, label {y}, "
        "covariance {C}, and the variance {v} in each noise dimension; {g} is the slope of the loss's "
        "Moreau envelope. As {p} and {n} grow, the coefficients, the noise energy {r^2} and {t} solve "
        "the equations before the last, which gives the error {R}:"
    ),
    [Equation(*line) for line in _LINES],
)


def proportional_write_up(loss: Loss) -> list[Paragraph]:
    paragraphs = [Paragraph(sentence("The loss of the margin {s} is"), [definition(loss.pieces)]), SYSTEM]
    if not all(map(is_quadratic, loss.pieces)):
        lines = [Equation("g(s + τ·ρ′(s)) = ρ′(s)", r"g(s + \tau\rho'(s)) &= \rho'(s)")]
        return [*paragraphs, Paragraph(sentence("For every {s}, and every slope at a kink,"), lines)]
    # The loss may have a parameter of that name.
    own = {parameter_symbol("tau"): sympy.Symbol("tau_rho", real=True)}
    slope = tuple(Piece(*sympy.Tuple(*piece).xreplace(own)) for piece in envelope_slope(loss))
    mean, square = (
        expectation(slope),
        expectation(tuple(p._replace(expression=p.expression**2) for p in slope)),
    )
    moments = [equation_of(str(a), sympy.latex(a), value) for a, value in mean.thresholds]
    for name, latex, value in (
        ("η", r"\eta", -mean.value),
        ("γ", r"\gamma", square.value),
        ("θ", r"\theta", mean.derivative.value),
    ):
        moments.append(equation_of(name, latex, _tidy(value)))
    envelope = [Piece(*sympy.Tuple(*piece).xreplace(own)) for piece in _envelope(loss)]
    lead_in = sentence("The envelope {M} and its slope {g} have closed forms, and so do their moments:")
    return [
        *paragraphs,
        Paragraph(
            lead_in, [definition(envelope, "M(s)", "M(s)"), definition(slope, "g(s)", "g(s)"), *moments]
        ),
    ]


def _envelope(loss: Loss) -> list[Piece]:
    """M(T) = ρ(T − τg) + τg²/2. The intervals of T come in the order of the loss's pieces and kinks."""
    kinks = {jump.at for jump in loss.jumps}
    pieces = [piece for piece in loss.pieces for _ in range(1 + (piece.lower in kinks))]
    return [
        Piece(lower, upper, _shortest(piece.expression.xreplace({s: s - tau * g}) + tau * g**2 / 2))
        for piece, (lower, upper, g) in zip(pieces, envelope_slope(loss), strict=True)
    ]


def _tidy(value: sympy.Expr) -> sympy.Expr:
    """Each coefficient of Φ and φ in lowest terms."""
    return sympy.Add(*(sympy.factor(term) for term in sympy.Add.make_args(readable(value))))


def _shortest(value: sympy.Expr) -> sympy.Expr:
    return min(sympy.expand(value), sympy.factor(value), key=sympy.count_ops)
