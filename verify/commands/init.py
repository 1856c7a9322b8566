"""`init`: a starter claims file, or a draft from a manuscript."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from derivations.errors import Refusal

STARTER = Path(__file__).parent.parent / "starter.toml"
_NAME = "claims.toml"
_EMPTY = re.compile(r'[^#].* = ""')


def command(
    path: Annotated[Path, Argument(metavar="[FILE]", help="The file to write, or its folder.")] = Path(_NAME),
    manuscript: Annotated[
        Path | None, Option("--from", metavar="PAPER.tex", help="Draft it from this manuscript.")
    ] = None,
) -> None:
    """Write a starter claims file, or draft one from your manuscript."""
    from verify.report.escape import terminal

    path = path / _NAME if path.is_dir() or not path.suffix else path
    if path.suffix.lower() != ".toml":
        raise Refusal(f"A claims file's name ends in .toml, which {path} does not.")
    text = STARTER.read_text("utf-8") if manuscript is None else _draft(manuscript, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Refusal(f"{path} exists, and is left as it is. Give another name, or delete it.") from None
    empty = [line for line in text.splitlines() if _EMPTY.match(line)]
    advice = (
        "".join(["Fill in these lines:", *(f"\n  {line}" for line in empty), "\nThen check"])
        if empty
        else "Check"
    )
    print(terminal(f"Wrote {path}. {advice} it with:\n  {shlex.join(['margin-verify', 'check', str(path)])}"))


def _draft(manuscript: Path, path: Path) -> str:
    from verify.claims.draft import Draft
    from verify.claims.latex.manuscript import Manuscript

    relative = Path(os.path.relpath(manuscript.resolve(), path.resolve().parent))
    return Draft(Manuscript.at(manuscript), relative.as_posix()).text()
