"""The names that a formula may use, beside the quantities, its abbreviations and its scope's variables."""

from collections.abc import Mapping

from derivations.catalogue import CATALOGUE, Definition, named_loss
from derivations.quantities import OF_THE_POPULATION, quantity_parts
from derivations.settings import SETTINGS, formula_name
from derivations.syntax import Node, canonical_name, parse

NUMBERS = {formula_name(key): key for key, setting in SETTINGS.items() if setting.range}
"""The key of each number of the setting, by its name in a formula."""
CONSTANT_NAMES = ("pi", "E", "e")
"""Those of `derivations.scalar`, which reading a claims file must not import: SymPy is slow to load."""
ARRAYS = ("mu_pos", "mu_neg", "Sigma", "e1")
VECTORS = ("means", "covariance", "beta", "x")
"""What a scope may leave to be `any` vector or matrix."""
SHAPING = {"signal", "correlation"}
"""The settings that fix the means and the covariance, beside Δ."""
MATRIX_FUNCTIONS = ("eye", "zeros", "block", "diag", "inv", "sqrtm", "norm", "trace", "det")


def is_number(key: str) -> bool:
    """Whether a key of a scope holds one number."""
    return bool(SETTINGS[key].range) if key in SETTINGS else key not in VECTORS


def needs_rule(quantity: str) -> bool:
    return (parts := quantity_parts(quantity)) is not None and parts[0] not in OF_THE_POPULATION


def parameters_of(loss: str, definitions: Mapping[str, Definition]) -> list[str]:
    """The parameters of the named losses in an expression."""
    named = filter(None, (named_loss(name, definitions) for name in sorted(parse(loss).names())))
    return [canonical_name(parameter) for _, definition in named for parameter in definition.parameters]


def all_parameters(definitions: Mapping[str, Definition]) -> set[str]:
    """The parameters of every named loss, but for any that a population has too."""
    losses = (*CATALOGUE.values(), *definitions.values())
    return {canonical_name(name) for loss in losses for name in loss.parameters} - SETTINGS.keys()


def is_root(node: Node) -> bool:
    """Or any power whose exponent is not written as a whole number."""
    if node.label != "^":
        return (node.kind, node.label) == ("call", "sqrt")
    return not (node.children[1].kind == "number" and node.children[1].value % 1 == 0)
