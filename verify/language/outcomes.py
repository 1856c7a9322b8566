"""The ways in which an expression can fail to have a value at a point."""


class NoValue(Exception):
    """The message says why."""


class NotReal(NoValue):
    """The expression certainly divides by zero, is complex, or names a quantity that does not exist."""


class Unresolved(NoValue):
    """We could not tell at this precision, or could not compute a quantity that may well exist."""
