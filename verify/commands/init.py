"""`init`: a starter claims file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from derivations.errors import Refusal

STARTER = Path(__file__).parent.parent / "starter.toml"
_NAME = "claims.toml"


def command(
    path: Annotated[Path, Argument(metavar="[FILE]", help="The file to write, or its folder.")] = Path(_NAME),
) -> None:
    """Write a starter claims file, which `check` runs as it is."""
    from verify.report.escape import shell

    path = path / _NAME if path.is_dir() or not path.suffix else path
    if path.suffix.lower() != ".toml":
        raise Refusal(f"A claims file's name ends in .toml, which {path} does not.")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(STARTER.read_bytes())
    except FileExistsError:
        raise Refusal(f"{path} exists, and is left as it is. Give another name, or delete it.") from None
    print(f"Wrote {path}. Check it with:\n  {shell('margin-verify', 'check', str(path))}")
