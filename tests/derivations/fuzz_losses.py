"""Fuzzes the parser and `Loss` under caps on time and memory.

Run `python -m tests.derivations.fuzz_losses SEED COUNT`.
A find is a traceback, a slow answer, a convex loss refused as not convex, or a proof for one that is not.
"""

import random
import sys
import time

import mpmath

from derivations.errors import Refusal
from derivations.loss import Loss
from derivations.program import Program
from derivations.properties import properties
from derivations.special import GUARDED, s

SLOW_SECONDS = 5
MEMORY_BYTES = 2 << 30
POSITIVE = ["1", "2", "3", "1/2", "0.3", "5/4", "10", "0.01", "sqrt(2)", "pi"]
ODD = ["0", "-1", "1e300", "1e-300", "999", "-0.5", "E", "log(2)"]
UNARY = [
    "exp",
    "log",
    "sqrt",
    "Abs",
    "Phi",
    "phi",
    "cosh",
    "sinh",
    "tanh",
    "atan",
    "erf",
    "softplus",
    "sigmoid",
    "-",
]
DEBRIS = [
    *"()[],.:;=<>*/^-+_'\"\\{}@&|!~% \n\0é²−Δ",
    "lambda ",
    " if ",
    " else ",
    "**",
    "1e",
    "0x",
    "j",
    "hinge",
    "k=",
]


def affine(rng):
    return f"({rng.choice(['', '', '-'])}{rng.choice(POSITIVE)} {rng.choice('--+')} {rng.choice(POSITIVE)}*s)"


def nonnegative_convex(rng, depth):
    a, c = affine(rng), rng.choice(POSITIVE)
    if depth == 0:
        return rng.choice(
            [
                f"Max(0, {a})",
                f"Abs({a})",
                f"{a}^2",
                f"exp({a})",
                f"softplus({a})",
                f"-log(Phi({a}))",
                f"sqrt({c} + {a}^2)",
                f"log(cosh({a}))",
                f"Piecewise(({a}, {a} > 0), (0, True))",
                f"dwd({c})",
            ]
        )
    f, g = (nonnegative_convex(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice(
        [
            f"({f}) + ({g})",
            f"Max({f}, {g})",
            f"{c}*({f})",
            f"Max({f}, {a})",
            f"Max(0, ({f}) - {c})",
            f"({f})^{rng.choice(['2', '3', '1.5'])}",
            f"softplus({f})",
        ]
    )


def any_expression(rng, depth):
    if depth == 0:
        return rng.choice(["s", "s", "s", affine(rng), rng.choice(POSITIVE), rng.choice(ODD), "hinge"])
    a, b, c = (any_expression(rng, rng.randrange(depth)) for _ in range(3))
    test = rng.choice(["<", "<=", ">", "==", "!="])
    return rng.choice(
        [f"({a}) {rng.choice('+-*/^')} ({b})"] * 4
        + [f"{rng.choice(UNARY)}({a})"] * 4
        + [f"Max({a}, {b})", f"Min({a}, {b})", f"Piecewise(({a}, {c} {test} 1), ({b}, True))"]
    )


def damaged(rng, text):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(DEBRIS) + text[at + rng.randrange(3) :]


def breaks_a_chord(loss):
    with mpmath.workdps(200):
        rho = Program([loss.expression], [s], GUARDED)
        for step in (mpmath.mpf(1) / 7, mpmath.mpf(3)):
            values = [rho(step * k + 0.013)[0].real for k in range(-12, 13)]
            for low, middle, high in zip(values, values[1:], values[2:], strict=False):
                if 2 * middle - low - high > (1 + abs(middle)) * 1e-100:
                    return True
    return False


def fault(text, is_convex=False):
    start = time.process_time()
    try:
        loss = Loss(text)
        if not loss.parameters:
            properties(loss)
            if loss.convexity == "proved" and breaks_a_chord(loss):
                return "proved convex, but is not"
    except Refusal as refusal:
        if is_convex and not any(
            cause in str(refusal) for cause in ("least at s = 0", "limit", "slower one")
        ):
            return f"refused: {refusal}"
    except Exception as error:
        return f"traceback: {error!r}"
    return "slow" if time.process_time() - start > SLOW_SECONDS else None


def finds(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        convex = nonnegative_convex(rng, rng.randrange(3))
        for text in (convex, any_expression(rng, rng.randrange(1, 5)), damaged(rng, convex)):
            if found := fault(text, text is convex):
                yield text, found


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    for text, found in finds(int(sys.argv[1]), int(sys.argv[2])):
        print(f"{text!r}: {found[:200]}", flush=True)
