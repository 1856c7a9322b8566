"""The command line. Each command lives in its own module and imports what is heavy only when it runs."""

import atexit
import errno
import gc
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import typer

from derivations.errors import Refusal
from verify.commands.flags import with_groups
from verify.commands.outlet import Outlet

BAD_INPUT, OUR_FAULT, INTERRUPTED, TERMINATED = 2, 3, 130, 143
_EXHAUSTED = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENOMEM
COLLECT_AFTER = 500_000

# Each command's module, in the order of the help.
COMMANDS = {
    "all": "all_claims",
    "list": "list_claims",
    "show": "show",
    "formula": "formula",
    "loss": "loss.command",
    "check": "check",
    "simulate": "simulate.command",
    "fit": "fit.command",
    "init": "init",
    "selftest": "selftest.command",
}
# The others that take --out write a whole report on claims.
WRITE_A_PAGE = "loss", "simulate"


def application(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        help="Verify the large-sample theory of linear classifiers by three independent routes.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    for name, module in COMMANDS.items():
        if only not in COMMANDS or only == name:
            # An expression may start with a minus sign, as -log(Phi(s)) does.
            settings = {
                "ignore_unknown_options": name in ("formula", "loss"),
                "help_option_names": ["--help"],
            }
            command = with_groups(import_module(f"{__name__}.{module}").command)
            app.command(name, context_settings=settings)(_guarded(command, name))
    return app


def _guarded(command: Callable[..., None], name: str) -> Callable[..., None]:
    """What every command does first. Its errors are explained here, since Typer would give some status 1."""

    @wraps(command)
    def guarded(**given: Any) -> None:
        with _explained():
            places = {key: given.get(key) for key in ("out", "junit", "plot")}
            if any(places.values()):
                from verify.commands.destinations import reserve
                from verify.report.ownership import PAGE_FILES, REPORT_FILES

                values = [value for key, value in given.items() if key not in places]
                flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
                inputs = [each for each in flat if isinstance(each, Path)]
                reserve(inputs, PAGE_FILES if name in WRITE_A_PAGE else REPORT_FILES, **places)
            is_csv = str(given.get("format") or given.get("format_name")).lower() == "csv"
            is_data = is_csv or any(given.get(flag) for flag in ("toml", "json", "as_json"))
            if is_data and isinstance(sys.stdout, Outlet) and not sys.stdout.isatty():
                # It is a file for a program to read, which an escape in place of Δ would corrupt.
                sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
            command(**given)

    return guarded


@contextmanager
def _explained() -> Iterator[None]:
    """Turns whatever goes wrong into a message and a status other than 1, which means a discrepancy."""
    try:
        yield
    except (SystemExit, typer.Exit):
        raise
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Refusal as refusal:
        _stop(f"error: {refusal}", BAD_INPUT)
    except BaseException as error:
        if isinstance(error, OSError) and error.filename is not None:
            _stop(f"error: {error.filename}: {error.strerror}.", BAD_INPUT)
        if isinstance(error, OSError) and error.errno in _EXHAUSTED:
            _stop(f"error: {error.strerror}.", BAD_INPUT)
        _stop(f"{traceback.format_exc()}This is a fault of margin-verify, not of your input.", OUR_FAULT)


def _stop(message: str, status: int) -> NoReturn:
    """A message may quote a file, whose control characters a terminal would obey."""
    from verify.report import escape

    print(escape.terminal(message), file=sys.stderr)
    sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    """Runs a command and exits with its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # SymPy and SciPy load millions of objects that live to the end; sweeping them is a fifth of a short
        # run.
        gc.set_threshold(COLLECT_AFTER)
        atexit.register(gc.freeze)
        # Unwinding stops the workers, saves a study's progress and removes half-written files.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    out, err = Outlet(sys.stdout), Outlet(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        try:
            with _explained():
                application(arguments[0] if arguments else None)(arguments, prog_name="margin-verify")
        finally:
            out.flush()
            err.flush()
            if out.failure:
                _stop(f"error: standard output: {out.failure.strerror}.", BAD_INPUT)
