"""A claim from its keys, checked against one another."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

from derivations.catalogue import ALIASES, CATALOGUE, Definition, named_loss
from derivations.errors import Refusal, UnknownName
from derivations.method import method_name
from derivations.quantities import QUANTITIES, VARIABLES, quantity_parts
from derivations.settings import SETTINGS
from derivations.syntax import canonical_name, parse
from verify.claims.inputs import names_used
from verify.claims.values import Keys
from verify.language.names import ARRAYS, NUMBERS, needs_rule
from verify.model.claim import FORMAT_VERSION, SCOPES, Cell, Claim, Written
from verify.model.place import located
from verify.model.wording import setting_words, title_words

# Beside a population's keys: whole scopes, the weight of wlda, and the points at which quantities are taken.
_SCOPE_KEYS = (*SETTINGS, "means", "beta", "weight", "x", "y", *VARIABLES)


@dataclass(frozen=True)
class Shared:
    """What a file gives to each of its claims."""

    definitions: Mapping[str, Definition] = field(default_factory=dict)
    define: Mapping[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION
    written: Mapping[str, Written] = field(default_factory=dict)


def merged(general: Keys, special: Keys) -> Keys:
    """The special keys win. Tables such as `setting` and `study` are merged, key by key."""
    result = dict(general)
    for key, value in special.items():
        nested = isinstance(value, dict) and isinstance(general.get(key), dict)
        result[key] = merged(general[key], value) if nested else value
    return result


def scoped_values(keys: Keys) -> Keys:
    """What the keys fix, free or send to a limit, by name."""
    return {name: value for scope in SCOPES for name, value in keys.get(scope, {}).items()}


def assemble(
    keys: Keys,
    shared: Shared,
    source: str,
    cell: Cell | None = None,
    sources: Mapping[str, str] | None = None,
) -> Claim:
    """`sources` has the place of single keys, where it is known. A `bound` follows the `quantity`."""

    def place(key: str) -> str:
        return (sources or {}).get(key, source)

    if is_bound := "bound" in keys:
        others = {key: value for key, value in keys.items() if key not in ("quantity", "bound")}
        keys = others | {"holds": f"{keys['quantity']} {keys['bound']}"}
    with located(source):
        _check_form(keys)
    define = _with_own(shared.define, keys["define"]) if "define" in keys else shared.define
    if is_bound:  # a `quantity` means the derived value, even if an abbreviation has its name
        define = {head: text for head, text in define.items() if abbreviation_name(head) not in QUANTITIES}
    own = set(map(abbreviation_name, keys.get("define", ())))
    written = {name: each for name, each in shared.written.items() if name not in own} | keys.get(
        "written", {}
    )
    with located(place("define")):
        _require_functions_kept(own, shared)
    keys = {**keys, "define": define, "written": written}
    claim = Claim(
        **keys, definitions=shared.definitions, cell=cell, source=source, format_version=shared.format_version
    )
    # A study has names of its own, which are checked when it is planned.
    if claim.study is None:
        with located(place("loss")):
            claim = _with_loss_spelled(claim)
        with located(place("quantity")):
            claim = _with_quantity_spelled(claim)
        with located(source):
            _check_rule(claim)
        for scope in SCOPES:
            with located(place(scope)):
                claim = _with_scope_spelled(claim, scope)
    return claim if claim.title else replace(claim, title=_title(claim))


def abbreviation_name(head: str) -> str:
    """Theta, for "Theta(z)"."""
    return parse(head).label


def _with_own(define: Mapping[str, str], own: dict[str, str]) -> dict[str, str]:
    """A claim's "Theta(x)" replaces the file's "Theta(z)"."""
    replaced = set(map(abbreviation_name, own))
    return {head: text for head, text in define.items() if abbreviation_name(head) not in replaced} | own


def _require_functions_kept(own: set[str], shared: Shared) -> None:
    """The file's LaTeX was read before the claim's abbreviations, so its e^x means the language's exp."""
    names = own - set(map(abbreviation_name, shared.define))
    for head, body in shared.define.items() if names else ():
        called = {part.label for part in parse(body).walk() if part.kind == "call"}
        if abbreviation_name(head) in shared.written.keys() - own and (both := sorted(called & names)):
            raise Refusal(f"In the LaTeX of {head}, {both[0]} may be the language's or yours. Rename yours.")


def _check_form(keys: Keys) -> None:
    if "id" not in keys:
        raise Refusal('The claim needs an id, such as id = "svm-are".')
    if "loss" in keys and "method" in keys:
        raise Refusal("A claim has a loss or a method, not both.")
    for first, second in combinations(SCOPES, 2):
        if both := sorted(keys.get(first, {}).keys() & keys.get(second, {}).keys()):
            raise Refusal(f"{both[0]} is in both `{first}` and `{second}`. Keep one of them.")
    forms = [form for form in ("printed", "formula", "holds") if form in keys]
    if len(forms) > 1 or not (forms or "study" in keys):
        found = " and ".join(forms) or "none"
        raise Refusal(
            "A claim has exactly one of printed, formula, holds, latex, equation and sentence, "
            f"but this has {found}."
        )
    if "study" in keys:
        return
    if forms == ["holds"] and "quantity" in keys:
        raise Refusal("A claim with `holds` names its quantities there. Remove `quantity`.")
    if forms != ["holds"] and "quantity" not in keys:
        raise Refusal(f'A claim with `{forms[0]}` needs a quantity, such as quantity = "are".')


def _with_loss_spelled(claim: Claim) -> Claim:
    """Only a lone name is looked up here; the names within an expression are known to `Loss`."""
    if claim.loss and method_name(claim.loss) and parse(claim.loss).label not in claim.definitions:
        raise Refusal(f'{claim.loss} is a method and not a loss. Write method = "{claim.loss}".')
    if claim.loss is None or (node := parse(claim.loss)).kind != "name" or node.label == "s":
        return claim
    if named_loss(node.label, claim.definitions):
        return claim
    if own := [name for name in claim.definitions if name.lower() == node.label.lower()]:
        return replace(claim, loss=own[0])
    raise UnknownName(f"Unknown loss {node.label!r}.", node.label, [*CATALOGUE, *ALIASES, *claim.definitions])


def _with_quantity_spelled(claim: Claim) -> Claim:
    """Only a lone name, perhaps with an index, is looked up here."""
    if claim.quantity is None:
        return claim
    node = parse(claim.quantity)
    node = node.children[0] if node.kind == "index" else node
    if node.kind != "name" or node.label in QUANTITIES:
        return claim
    if node.label in {*map(abbreviation_name, claim.define), *claim.setting, *claim.over, *NUMBERS, *ARRAYS}:
        return claim
    if (parts := quantity_parts(claim.quantity)) is None:
        raise UnknownName(f"Unknown quantity {node.label!r}.", node.label, QUANTITIES)
    return replace(claim, quantity="".join(parts))


def _check_rule(claim: Claim) -> None:
    if claim.quantity and not claim.rule and needs_rule(claim.quantity):
        raise Refusal(f'{claim.quantity} belongs to a loss or a method. Name one, such as loss = "hinge".')


def _with_scope_spelled(claim: Claim, scope: str) -> Claim:
    """A key may also be a loss's parameter, or any variable that the claim's expressions use."""
    given = getattr(claim, scope)
    if all(key in _SCOPE_KEYS for key in given):
        return claim
    used = names_used(claim)
    losses = filter(None, (named_loss(name, claim.definitions) for name in sorted(used)))
    parameters = [parameter for _, loss in losses for parameter in loss.parameters]
    spelled = {}
    for key, value in given.items():
        if key not in _SCOPE_KEYS and key not in parameters and canonical_name(key) not in used:
            if key.lower() not in parameters or key.lower() in given:
                raise UnknownName(f"Unknown name {key!r} in `{scope}`.", key, [*_SCOPE_KEYS, *parameters])
            key = key.lower()
        spelled[key] = value
    return replace(claim, **{scope: spelled})  # type: ignore[arg-type]


def _title(claim: Claim) -> str:
    if claim.quantity is None:
        return " ".join(claim.text.split()) or claim.id
    return title_words(claim.quantity, claim.rule, setting_words(claim.setting))
