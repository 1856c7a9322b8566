import re
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Context, Option

from derivations.errors import Refusal
from derivations.settings import setting_key
from verify.commands import flags
from verify.commands.conclude import conclude
from verify.commands.invocation import command_line
from verify.model.options import Options

_OVER = 'A free variable: delta="(0, inf)", p=1,2,3 or means=any. May repeat.'


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise Refusal(f"{flag} takes NAME=VALUE, not {text!r}.")
        if name in pairs:
            raise Refusal(f"{flag} gives {name} twice.")
        pairs[name] = value.strip("\"'")
    return pairs


def _range(text: str) -> Any:
    """Two numbers in brackets are an interval, as in a claims file's text; any other values are a list."""
    from verify.language.sweeps import sweep

    if text.lower() == "any" or (text[0] in "([" and text.count(",") == 1):
        return text
    return list(sweep(text.strip("[]{}"), "--over"))


def command(
    context: Context,
    expression: Annotated[
        str, Argument(metavar="EXPR", help="A formula; or, with no --quantity, a condition.")
    ],
    quantity: Annotated[
        str | None, Option("--quantity", help='What it is a formula for, such as "G[1, 1]".')
    ] = None,
    loss: Annotated[str | None, Option("--loss", help="A named loss, or an expression in s.")] = None,
    method: Annotated[str | None, Option("--method", help="A rule that is no loss, such as lda.")] = None,
    over: Annotated[list[str] | None, Option("--over", metavar="NAME=RANGE", help=_OVER)] = None,
    define: Annotated[
        list[str] | None, Option("--define", metavar="NAME=EXPR", help="An abbreviation. May repeat.")
    ] = None,
    limit: Annotated[
        list[str] | None, Option("--limit", metavar="NAME=VALUE", help="A limit: k=-inf.")
    ] = None,
    tolerance: Annotated[str | None, Option("--tolerance", help="For an approximate claim.")] = None,
    delta: flags.Delta = None,
    prior: flags.Prior = None,
    p: flags.Dimension = None,
    noise: flags.Noise = None,
    cov_ratio: flags.CovRatio = None,
    ridge: flags.Ridge = None,
    population: flags.PopulationFile = None,
    defs: flags.Defs = None,
    routes: flags.Routes = flags.ALL_ROUTES,
    digits: flags.Digits = 30,
    out: flags.Out = None,
    as_json: flags.Json = False,
) -> None:
    """Audit a formula of your own: prove it, or refute and repair it."""
    from derivations.syntax import parse
    from verify.checks.runner import run
    from verify.claims.reader import read_definitions, read_population
    from verify.language.sweeps import sweep
    from verify.model.claim import Claim

    tree = parse(expression)
    is_condition = tree.kind in ("compare", "logic") or (
        quantity is None and (tree.kind == "call" or tree.label == "consistent")
    )
    if is_condition == (quantity is not None):
        raise Refusal("Give a formula with --quantity, or a condition such as 'a == b' without it.")
    if loss and method:
        raise Refusal("Give --loss or --method, not both.")
    given = {"delta": delta, "prior": prior, "p": p, "noise": noise, "cov_ratio": cov_ratio, "ridge": ridge}
    swept = {
        key: sweep(text, f"--{key.replace('_', '-')}") for key, text in given.items() if text is not None
    }
    freed = {setting_key(name): _range(text) for name, text in _pairs("--over", over).items()}
    if twice := sorted(swept.keys() & freed.keys()):
        raise Refusal(f"{twice[0]} is both fixed and in --over. Give it once.")
    # A decimal at one setting is a printed number, right if it is the correct rounding.
    is_number = (
        re.fullmatch(r"-?\d*\.\d+", expression.strip()) is not None and (delta or population) is not None
    )
    is_number &= not (over or limit) and all(len(values) == 1 for values in swept.values())
    claim = Claim(
        "formula",
        title=f"{quantity or 'A condition'}{f' for {loss or method}' if loss or method else ''}",
        loss=loss,
        method=method,
        setting=(read_population(population) if population else {})
        | {k: v[0] for k, v in swept.items() if len(v) == 1},
        over=freed | {key: list(values) for key, values in swept.items() if len(values) > 1},
        limit={setting_key(name): value for name, value in _pairs("--limit", limit).items()},
        quantity=quantity,
        printed=expression.strip() if is_number else None,
        formula=None if is_condition or is_number else expression,
        holds=expression if is_condition else None,
        tolerance=tolerance,
        define=_pairs("--define", define),
        definitions=read_definitions(defs),
        source="formula",
    )
    report = run([claim], Options(flags.route_names(routes), digits))
    conclude(replace(report, title=claim.title, command=command_line(context)), as_json, out, audit=True)
