"""Estimates and counts of fits, in words."""

import math

from numerics.simulation.audit import Tally

PLAIN_DIGITS = 5
UNKNOWN_BAYES_ERROR = "The Bayes error of this population is not known, so neither is an excess error."


def rounded(value: float, se: float = 0.0) -> str:
    """To the second significant digit of its standard error."""
    if not (0 < se < math.inf and math.isfinite(value)) or se < abs(value) * 1e-12:
        return f"{value:.{PLAIN_DIGITS}g}"
    return f"{value:z.{max(0, 1 - math.floor(math.log10(se)))}f}"


def with_error(value: float, se: float) -> str:
    return f"{rounded(value, se)} ± {rounded(se, se)}" if se else rounded(value)


def fit_sentences(tally: Tally) -> list[str]:
    """What happened to a study's fits, leaving out what never happened."""
    sentences = {
        "separable": "{:,} fits met a separable sample, and gave the maximum-margin rule.",
        "one_class": "{:,} fits met a sample of one class, and gave the constant rule.",
        "unbounded": "{:,} fits met a sample whose risk falls without bound, and gave no rule.",
        "inaccurate": "{:,} fits stopped short of the fitter's tolerance.",
        "failed": "{:,} fits found no solution.",
    }
    found = [text.format(getattr(tally, name)) for name, text in sentences.items() if getattr(tally, name)]
    if tally.audited and not tally.conflict:
        found.append(
            f"cvxpy refitted {tally.audited:,} of the engine's fits and bettered none; "
            f"{tally.inaccurate_audits:,} of its solves were inaccurate."
        )
    return found


def fitter_names(fitter: str, tally: Tally, has_loss: bool) -> list[str]:
    """LDA has a closed form, and needs neither fitter."""
    if not has_loss:
        return ["lda"]
    return [fitter, "cvxpy"] if tally.audited else [fitter]
