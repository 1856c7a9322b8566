"""Before any work: can a command write where it is told to, and would that lose anything?"""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from derivations.errors import Refusal
from verify.report import ownership


def reserve(
    inputs: Iterable[Path], names: tuple[str, ...], out: Path | None, junit: Path | None, plot: Path | None
) -> None:
    """`names` are the files that the command writes in the folder `out`."""
    named = [("--junit", "JUnit report", junit), ("--plot", "plot", plot)]
    files = [(flag, kind, path) for flag, kind, path in named if path is not None]
    # An earlier report's other files are removed, so they count as overwritten.
    parts = [
        out / name
        for name in ownership.REPORT_FILES
        if out is not None and (name in names or ownership.is_ours(out / name, name))
    ]
    for read in inputs:
        for flag, path in [*(("--out", part) for part in parts), *((flag, path) for flag, _, path in files)]:
            if _same(path, read):
                way_out = "another folder" if flag == "--out" else "another name"
                raise Refusal(f"{flag} would overwrite {read}, which is being read. Give it {way_out}.")
    if out is not None:
        _require_writable(out)
        ownership.require_free_folder(out, names)
    for flag, kind, path in files:
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "This is a folder, not a file", str(path))
        is_in_a_part = any(_same(each, part) for each in (path, *path.parents) for part in parts)
        if is_in_a_part or (out is not None and any(_same(path, each) for each in (out, *out.parents))):
            raise Refusal(f"{flag} and --out would both write {path}. Give {flag} another name.")
        if path.is_symlink():
            # A link to a file that is yet to be written will do, and a loop will not.
            with suppress(FileNotFoundError):
                path.stat()
        if path.is_file() or not path.exists():
            _require_writable(Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent)
        ownership.require_free_file(path, kind)


def _same(first: Path, second: Path) -> bool:
    """Whatever the links, and the case where a file system ignores it."""
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def _require_writable(folder: Path) -> None:
    """It tries the nearest folder that exists, so that a refused run leaves no new one behind."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "This is a file, not a folder", str(nearest))
    if ".." in folder.relative_to(nearest).parts:
        # What lies there would seem absent now, and be overwritten once the folder is made.
        raise Refusal(f"{folder} goes up from a folder that does not exist. Write it without the '..'.")
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Refusal(f"Cannot write in {folder}: {error.strerror}.") from None
