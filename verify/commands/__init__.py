"""The command line. Each command lives in its own module and imports what is heavy only when it runs."""

import atexit
import gc
import io
import sys
import traceback
from importlib import import_module

import typer

from derivations.errors import Refusal
from verify.commands.flags import with_groups

BAD_INPUT, OUR_FAULT = 2, 3
COLLECT_AFTER = 100_000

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
            app.command(name, context_settings=settings)(
                with_groups(import_module(f"{__name__}.{module}").command)
            )
    return app


def main(arguments: list[str] | None = None) -> None:
    """Runs a command and exits with its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # SymPy and SciPy load millions of objects that live to the end; sweeping them is a fifth of a short
        # run.
        gc.set_threshold(COLLECT_AFTER)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks Δ should show an escape for it, not stop the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        application(arguments[0] if arguments else None)(arguments, prog_name="margin-verify")
    except Refusal as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        if error.filename is None:
            raise
        print(f"error: {error.filename}: {error.strerror}.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        print("This is a fault of margin-verify, not of your input.", file=sys.stderr)
        sys.exit(OUR_FAULT)
