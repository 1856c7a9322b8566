"""The compiled engine's cache can cost time and nothing else, and each fitter loads only its own library."""

import subprocess
import sys
from pathlib import Path

import pytest
from numba import types

import numerics
from numerics.compiling import entry_point


def double(value):
    return 2 * value


def compile_double():
    """Whether it came from the cache."""
    compiled = entry_point(double, (types.float64,))
    assert compiled(1.5) == 3
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MARGIN_VERIFY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda saved: saved[:-50], lambda saved: saved[:900] + b"????" + saved[904:]]
)
def test_a_damaged_cache_is_rebuilt(folder, damage):
    assert [compile_double(), compile_double()] == [False, True]
    (file,) = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [compile_double(), compile_double()] == [False, True]


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    folder.write_text("a file where the folder should be")
    assert [compile_double(), compile_double()] == [False, False]


@pytest.mark.parametrize(("fitter", "other"), [("engine", "cvxpy"), ("cvxpy", "numba")])
def test_a_fitter_does_not_import_the_other(fitter, other):
    script = (
        "import sys; from numerics.fitting import fit\n"
        f"assert fit('hinge', [[0], [1]], [-1, 1], fitter={fitter!r}).status.name == 'SEPARABLE'\n"
        f"assert {other!r} not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(numerics.__file__).parents[1])
