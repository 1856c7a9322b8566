"""The limit theory of losses against plain mpmath and sympy.integrate: `python benchmarks/losses.py`.

Every time of ours is cold, in a fresh process after its imports, and covers both deterministic routes.
"""

import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from io import StringIO

import mpmath
import plain_mpmath as plain
import sympy
from mpmath import exp, mpf, sqrt
from timing import duration, print_table

from derivations import Loss, Population, derive
from derivations.deadline import OutOfTime, deadline
from derivations.special import s
from numerics import asymptotics
from verify.checks.runner import run  # noqa: F401
from verify.claims.bundled import bundled_claims
from verify.commands import main
from verify.commands.loss import output  # noqa: F401

# Two more than the 30 that both sides must get right.
WORKING_DIGITS, SHARED_DIGITS = 32, 29
SWEEP, SWEEP_SIZE, BASELINE_SETTINGS = "1:3.997:0.003", 1000, 4
BASELINE_STRIDE = 4
INTEGRATE_CAP = 4
PRECISE = ("--routes", "symbolic,quadrature", "--jobs", "1")


def huberized(k):
    return (lambda x: 2 * (max(x, k) - 1) if x < 1 else 0), [k, 1]


SLOPES = {
    "hinge": (lambda x: -1 if x < 1 else 0, [1]),
    "logistic": (lambda x: -1 / (1 + exp(x)), []),
    "exponential": (lambda x: -exp(-x), []),
    "squared_hinge": (lambda x: 2 * min(x - 1, 0), [1]),
    **{f"huberized_hinge(k={k})": huberized(k) for k in (-1.5, -1, 0)},
    "dwd(q=1)": (lambda x: -1 if x < 0.5 else -1 / (4 * x * x), [0.5]),
    "Max(0, 1 - s)^1.5": (lambda x: -1.5 * sqrt(1 - x) if x < 1 else 0, [1]),
    "sqrt(s^2 + 4) - s": (lambda x: x / sqrt(x * x + 4) - 1, []),
    "Max(0, 1 - s, 1/2 - 2*s)": (lambda x: -2 if x < -0.5 else -1 if x < 1 else 0, [-0.5, 1]),
    "softplus(1 - s)^2": (lambda x: -2 * mpmath.log1p(exp(1 - x)) / (1 + exp(x - 1)), []),
}


def dwd(q):
    return (lambda x: -(max(x * (q + 1) / q, 1) ** (-q - 1))), [q / (q + 1)]


FAMILIES = [
    ("huberized_hinge", "k=-2:0.495:0.005", huberized),
    ("pinball", "tau=0.001:0.5:0.001", lambda tau: (lambda x: -1 if x < 1 else tau, [1])),
    ("dwd", "q=0.5:2.975:0.025", dwd),
]


def timed(job, *arguments):
    start = time.process_time()
    with mpmath.workdps(WORKING_DIGITS):
        result = job(*arguments)
    return time.process_time() - start, result


def cold(job, *arguments, warm=False):
    """`warm` first lets SymPy load the modules that it imports late, on an unrelated loss."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        if warm:
            pool.submit(closed_forms, "exp(-3*s)").result()
        return pool.submit(timed, job, *arguments).result()


def command(*arguments):
    with redirect_stdout(StringIO()) as printed, suppress(SystemExit):
        main([*arguments, "--json"])
    return json.loads(printed.getvalue())


def require_equal(ours, theirs):
    with mpmath.workdps(WORKING_DIGITS):
        for first, second in zip(ours, theirs, strict=True):
            assert abs(mpf(first) - second) < max(abs(second), 0.1) * mpf(10) ** -SHARED_DIGITS, (
                first,
                second,
            )


def plain_values(name, delta, prior, start):
    """The AREs for p = 1 and p → ∞, and a* under equal priors."""
    if prior != 0.5:
        return plain.unbalanced_ares(*SLOPES[name], delta, prior)
    slope = plain.optimal_slope(*SLOPES[name], delta, start)
    are = plain.balanced_are(*SLOPES[name], delta, slope)
    return are, are, 1 / slope - delta / 2


def table_rows():
    """The baseline solves each loss and setting once, from near its answer. It is timed on every few."""
    ours, report = cold(command, "all", "--only", "lee-wang/table[123]/*", *PRECISE)
    values, problems = {entry["id"]: entry["value"] for entry in report["claims"]}, {}
    with mpmath.workdps(WORKING_DIGITS):
        for claim in (claim for claim in bundled_claims() if claim.id in values):
            setting = mpf(claim.setting["delta"]), mpf(claim.setting.get("prior", "0.5"))
            if claim.quantity == "bayes_error":
                require_equal([values[claim.id]], [plain.bayes_error(*setting)])
                continue
            name = Loss(claim.loss).bind(**{k: v for k, v in claim.setting.items() if k == "k"}).name
            place = 2 if claim.quantity == "a_star" else int(claim.setting.get("p") == "inf")
            problems.setdefault((name, *setting), []).append((place, values[claim.id]))
    sample, theirs = list(problems)[BASELINE_STRIDE // 2 :: BASELINE_STRIDE], 0.0
    for name, delta, prior in sample:
        start = mpf(f"{float(asymptotics(name, Population.canonical(float(delta))).beta[1]):.2g}")
        seconds, found = timed(plain_values, name, delta, prior, start)
        places, expected = zip(*problems[name, delta, prior], strict=True)
        require_equal(expected, [found[place] for place in places])
        theirs += seconds * len(problems) / len(sample)
    job = f"the {len(values)} values of Tables 1–3 (baseline from {len(sample)} of {len(problems)} fits)"
    yield job, duration(ours), duration(theirs), f"{theirs / ours:.0f}×"


def plain_are(slope, delta, start):
    return plain.balanced_are(*slope, delta, plain.optimal_slope(*slope, delta, start))


def sweep_rows():
    """The baseline runs on a few evenly spaced settings, each from its neighbour's slope; it is scaled up."""
    for name in ("hinge", "logistic", "Max(0, 1 - s)^1.5"):
        ours, document = cold(command, "loss", name, "--delta", SWEEP, *PRECISE)
        results, theirs = document["results"], 0.0
        for i in range(SWEEP_SIZE // (2 * BASELINE_SETTINGS), SWEEP_SIZE, SWEEP_SIZE // BASELINE_SETTINGS):
            with mpmath.workdps(WORKING_DIGITS):
                delta, start = mpf(results[i]["setting"]["delta"]), mpf(results[i - 1]["beta"][1])
            seconds, are = timed(plain_are, SLOPES[name], delta, start)
            require_equal([results[i]["are"]], [are])
            theirs += seconds * SWEEP_SIZE / BASELINE_SETTINGS
        job = f"`loss {name}`, {len(results):,} settings (baseline from {BASELINE_SETTINGS})"
        yield job, duration(ours), duration(theirs), f"{theirs / ours:.0f}×"


def parameter_rows():
    """The same along a loss's parameter, at Δ = 2."""
    for name, sweep, slopes in FAMILIES:
        ours, document = cold(command, "loss", f"{name}({sweep})", *PRECISE)
        results, theirs, key = document["results"], 0.0, sweep.partition("=")[0]
        for i in range(
            len(results) // (2 * BASELINE_SETTINGS), len(results), len(results) // BASELINE_SETTINGS
        ):
            with mpmath.workdps(WORKING_DIGITS):
                slope, start = slopes(mpf(results[i]["setting"][key])), mpf(results[i - 1]["beta"][1])
            seconds, are = timed(plain_are, slope, mpf(2), start)
            require_equal([results[i]["are"]], [are])
            theirs += seconds * len(results) / BASELINE_SETTINGS
        job = f"`loss {name}`, {len(results):,} values of {key} (baseline from {BASELINE_SETTINGS})"
        yield job, duration(ours), duration(theirs), f"{theirs / ours:.0f}×"


def new_expression_rows():
    """Ours also proves convexity, derives the formulas and properties, and gives V; the baseline, the ARE."""
    for name in list(SLOPES)[-4:]:
        ours, document = cold(command, "loss", name, "--delta", "2", *PRECISE)
        theirs, are = timed(plain_are, SLOPES[name], mpf(2), mpf(1))
        require_equal([document["results"][0]["are"]], [are])
        yield f"`loss {name}`, one setting", duration(ours), duration(theirs), f"{theirs / ours:.1f}×"


def closed_forms(loss):
    return len(derive(loss).formulas)


def integrate(loss, split):
    """The same eight formulas: E ρ and E ρ′², with their derivatives in m. False if it has no answer."""
    m, sigma = sympy.Symbol("m", real=True), sympy.Symbol("sigma", positive=True)
    density = sympy.exp(-((s - m) ** 2) / (2 * sigma**2)) / (sigma * sympy.sqrt(2 * sympy.pi))
    pieces = loss.pieces if split else [(-sympy.oo, sympy.oo, loss.expression)]
    with suppress(OutOfTime), deadline(INTEGRATE_CAP):
        for power, highest in ((1, 4), (2, 2)):
            integrands = [((f if power == 1 else f.diff(s) ** 2) * density, (s, a, b)) for a, b, f in pieces]
            formula = sum(sympy.integrate(*integrand) for integrand in integrands)
            if formula.has(sympy.Integral):
                return False
            for _ in range(highest):
                formula = formula.diff(m)
        return True
    return False


def closed_form_rows():
    for name in ("hinge", "squared_hinge", "huberized_hinge(k=-1)"):
        loss = Loss(name)
        assert loss.pieces  # Both sides start from the pieces.
        ours, _ = cold(closed_forms, loss, warm=True)
        cells = [name, duration(ours)]
        for split in (False, True):
            theirs, finished = cold(integrate, loss, split, warm=True)
            more = "" if finished else "no answer in "
            cells += [more + duration(theirs), f"{'' if finished else '> '}{theirs / ours:.0f}×"]
        yield cells


if __name__ == "__main__":
    print_table(
        ["job, at 30 digits", "margin-verify, both routes", "mpmath.quad with findroot", "ratio"],
        (row for rows in (table_rows, sweep_rows, parameter_rows, new_expression_rows) for row in rows()),
    )
    print_table(
        ["closed forms of", "derive", "sympy.integrate, as written", "ratio", "split by hand", "ratio"],
        closed_form_rows(),
    )
