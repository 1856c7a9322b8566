"""`list`: the bundled claims, a line each."""

from typing import Annotated

from typer import Argument

from verify.commands import flags

Patterns = Annotated[list[str] | None, Argument(metavar="[PATTERN]", help="A glob on ids; may repeat.")]


def command(patterns: Patterns = None, as_json: flags.Json = False) -> None:
    """List the bundled claims, a line each."""
    from verify.claims.bundled import bundled_claims
    from verify.claims.selection import select

    claims = select(bundled_claims(), patterns)
    if as_json:
        from verify.report.document import FORMAT_VERSION, json_text

        listed = [
            {"id": c.id, "title": c.title, "location": c.location, "kind": c.kind, "printed": c.text}
            for c in claims
        ]
        print(json_text({"format_version": FORMAT_VERSION, "claims": listed}), end="")
        return
    width = max(len(claim.id) for claim in claims)
    print("\n".join(f"{c.id:{width}}  {c.kind:9}  {' '.join(c.title.split())}" for c in claims))
