"""A user's file as text, within a limit of size."""

from pathlib import Path

from derivations.errors import Refusal

# Several times a long manuscript's source, and still read within seconds.
MAX_FILE_BYTES = 2_000_000


def require_file(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if not path.is_file():
        raise Refusal(f"{path}: {'this is not a file' if path.exists() else 'there is no such file'}.")
    if (size := path.stat().st_size) > limit:
        raise Refusal(f"{path} has {size:,} bytes; the limit is {limit:,}. Split it.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    require_file(path, limit)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Refusal(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.")
    return text
