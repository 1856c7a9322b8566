"""A user's file as text or as a workbook, within a limit of size."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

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


@contextmanager
def opening_workbook(path: Path, unpacked_limit: int) -> Iterator[Callable[..., Any]]:
    """openpyxl's `load_workbook` for this file. Whatever goes wrong in the block is the file's fault."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if (
                sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
                > unpacked_limit
            ):
                raise Refusal(
                    f"{path} unpacks to more than the limit of {unpacked_limit:,} bytes. Save it as CSV."
                )
        # openpyxl warns of styles and extensions that do not bear on the cells.
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            yield partial(openpyxl.load_workbook, file)
    except Refusal:
        raise
    except Exception as error:  # A damaged workbook raises errors of many unrelated classes.
        raise Refusal(f"{path} is not an xlsx workbook that can be read ({error}). Save it again.") from None
