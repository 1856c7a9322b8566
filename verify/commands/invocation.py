"""The command line that reproduces a run."""

import shlex

from typer import Context

# These change where the results go or how fast they come, and no number.
_LEFT_OUT = ("jobs", "scheduler", "format", "json", "as_json", "plot", "out", "junit", "baseline")


def command_line(context: Context) -> str:
    """Quoted for a shell, without the program's name."""
    words = [str(context.info_name)]
    for parameter in context.command.params:
        value = context.params[str(parameter.name)]
        if value != parameter.default and parameter.name not in _LEFT_OUT:
            flag = parameter.opts[:1] if parameter.param_type_name == "option" else []
            for each in value if isinstance(value, list | tuple) else [value]:
                words += flag if each is True else [*flag, str(each)]
    return shlex.join(words)
