import re
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Context, Option

from derivations.errors import Refusal
from derivations.settings import setting_key
from derivations.syntax import parse
from verify.commands import flags
from verify.commands.conclude import conclude
from verify.commands.invocation import command_line
from verify.model.options import Options
from verify.model.place import located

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

    if text.lower() == "any" or (text.startswith(("(", "[")) and text.count(",") == 1):
        return text
    listed = text.strip("[]{}")
    return listed.split(",") if listed.replace(",", "").isalpha() else list(sweep(listed, "--over"))


def _is_condition(expression: str, quantity: str | None) -> bool:
    tree = parse(expression)
    return tree.kind in ("compare", "logic") or (
        quantity is None and (tree.kind == "call" or tree.label == "consistent")
    )


def command(
    *,
    context: Context,
    expression: Annotated[
        str, Argument(metavar="EXPR", help="A formula; or, with no --quantity, a condition.")
    ],
    quantity: Annotated[
        str | None, Option("--quantity", help='What it is a formula for, such as "G[1, 1]".')
    ] = None,
    latex: Annotated[bool, Option("--latex", help="EXPR is LaTeX.")] = False,
    notation: Annotated[
        list[str] | None,
        Option("--notation", metavar="SYMBOL=EXPR", help="With --latex: 'a^*=a_star'. May repeat."),
    ] = None,
    loss: flags.LossText = None,
    method: flags.MethodText = None,
    over: Annotated[list[str] | None, Option("--over", metavar="NAME=RANGE", help=_OVER)] = None,
    define: Annotated[
        list[str] | None, Option("--define", metavar="NAME=EXPR", help="An abbreviation. May repeat.")
    ] = None,
    limit: Annotated[
        list[str] | None, Option("--limit", metavar="NAME=VALUE", help="A limit: k=-inf.")
    ] = None,
    tolerance: Annotated[str | None, Option("--tolerance", help="For an approximate claim.")] = None,
    setting: dict[str, str],
    population: flags.PopulationFile = None,
    defs: flags.Defs = None,
    options: Options,
    out: flags.Out = None,
    as_json: flags.Json = False,
) -> None:
    """Audit a formula of your own: prove it, or refute and repair it."""
    from verify.checks.runner import run
    from verify.claims.assembly import Shared, assemble
    from verify.claims.document import Document
    from verify.claims.schema import ClaimKeys
    from verify.commands.arguments import definitions_in, setting_axes

    if notation and not latex:
        raise Refusal("--notation explains the symbols of a formula in LaTeX. Add --latex.")
    is_condition = quantity is None if latex else _is_condition(expression, quantity)
    if is_condition == (quantity is not None):
        raise Refusal("Give a formula with --quantity, or a condition such as 'a == b' without it.")
    if loss and method:
        raise Refusal("Give --loss or --method, not both.")
    swept = setting_axes(setting, population)
    freed = {setting_key(name): _range(text) for name, text in _pairs("--over", over).items()}
    if twice := sorted(swept.keys() & freed.keys()):
        raise Refusal(f"{twice[0]} is both fixed and in --over. Give it once.")
    freed |= {key: list(values) for key, values in swept.items() if len(values) > 1}
    # A decimal at one setting is a printed number, right if it is the correct rounding.
    is_number = (
        re.fullmatch(r"-?\d*\.\d+", expression.strip())
        and ("delta" in setting or population)
        and not (freed or limit)
    )
    keys = {
        "id": "formula",
        "title": f"{quantity or 'A condition'}{f' for {loss or method}' if loss or method else ''}",
        "loss": loss,
        "method": method,
        "setting": {key: values[0] for key, values in swept.items() if len(values) == 1},
        "over": freed,
        "limit": _pairs("--limit", limit),
        "quantity": quantity,
        "printed"
        if is_number and quantity
        else "latex"
        if latex
        else "holds"
        if is_condition
        else "formula": expression,
        "notation": _pairs("--notation", notation),
        "tolerance": tolerance,
        "define": _pairs("--define", define),
    }
    document = Document("formula", {key: value for key, value in keys.items() if value})
    with located(document.file):
        given, shared = document.read_as(ClaimKeys).given(), Shared(definitions_in(defs))
    if "latex" in given:
        from verify.claims.manuscripts import Manuscripts

        manuscripts = Manuscripts(document, {})
        with manuscripts.gathering():
            claims = manuscripts.claims(given, shared, ())
        manuscripts.require_no_faults()
    else:
        claims = [assemble(given, shared, document.file)]
    report = run(claims, options)
    conclude(replace(report, title=claims[0].title, command=command_line(context)), as_json, out, audit=True)
