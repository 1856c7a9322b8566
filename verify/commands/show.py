from dataclasses import replace
from typing import Annotated

from typer import Argument, Context, Option

from verify.commands import flags
from verify.commands.conclude import conclude
from verify.commands.invocation import command_line
from verify.commands.progress import progress_bar
from verify.model.options import Options


def command(
    *,
    context: Context,
    claim_id: Annotated[str, Argument(metavar="ID", help="A bundled claim, as `list` prints it.")],
    toml: Annotated[bool, Option("--toml", help="Print the claim as a file to copy and edit.")] = False,
    options: Options,
    strict: flags.Strict = False,
    out: flags.Out = None,
    as_json: flags.Json = False,
) -> None:
    """Audit one claim: as printed, the derivation, each route and the verdict."""
    from derivations.errors import Refusal
    from verify.claims.bundled import bundled_claims
    from verify.claims.selection import select
    from verify.claims.writing import claim_toml

    if toml and (as_json or out):
        raise Refusal("--toml prints the claim and checks nothing, so it goes without --json and --out.")
    everything = bundled_claims()
    claims = [claim for claim in everything if claim.id == claim_id] or select(everything, [claim_id])
    if len(claims) > 1:
        raise Refusal(
            f"{claim_id!r} matches {len(claims)} claims, such as {claims[0].id}. Name one, or use all --only."
        )
    if toml:
        print(claim_toml(claims[0]), end="")
        return
    from verify.checks.runner import run

    with progress_bar() as progress:
        report = run(claims, replace(options, progress=progress), everything)
    report = replace(report, title=claims[0].title, command=command_line(context), strict=strict)
    conclude(replace(report, routes=options.routes, fitter=options.fitter), as_json, out, audit=True)
