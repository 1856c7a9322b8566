"""Writing files so that an interrupted run leaves the last ones whole."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def write_files(folder: Path, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Writes them all aside, and only then renames each into place."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "This is a file, not a folder", str(folder))
    folder.mkdir(parents=True, exist_ok=True)
    for name in contents:
        if (folder / name).is_dir():
            raise IsADirectoryError(errno.EISDIR, "This is a folder, not a file", str(folder / name))
    with TemporaryDirectory(prefix=".writing-", dir=folder) as aside:
        for name, content in contents.items():
            data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
            with _naming(folder / name):
                Path(aside, name).write_bytes(data)
        for name in contents:
            os.replace(Path(aside, name), folder / name)
    return [folder / name for name in contents]


def write_file(path: Path, content: str | bytes) -> None:
    """A link is followed, and a device or a pipe is written to: neither may be replaced."""
    if path.exists() and not path.is_file() and not path.is_dir():
        with _naming(path):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return
    target = path.resolve() if path.is_symlink() else path
    write_files(target.parent, {target.name: content})


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The error of a full disk names no file."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise
