"""A printed value as a claim, named by its setting and not by its position."""

import re
from decimal import Context, Decimal
from typing import Any

from derivations.errors import Refusal
from derivations.quantities import OF_THE_POPULATION
from derivations.settings import SETTINGS
from derivations.syntax import parse
from verify.claims.assembly import Shared, assemble, merged, scoped_values
from verify.claims.tables.body import Value
from verify.claims.tables.headings import HeadingTerm, Meaning
from verify.claims.tables.numbers import PrintedValue
from verify.claims.values import Keys
from verify.language.names import all_parameters, needs_rule, parameters_of
from verify.model.claim import Cell, Claim
from verify.model.place import located, refusal_at
from verify.model.wording import setting_words, title_words

_RULES = ("loss", "method")
_ERROR_RATE = re.compile(r"\w*error|mean\(\w*error\)")


def cell_claim(value: Value, printed: PrintedValue, part: Keys, table: Keys, shared: Shared) -> Claim:
    """`table` has the keys of every cell, and `part` those of one number of a pair."""
    terms = tuple(term for term in (*value.column.terms, *value.row_terms) if term.keys)
    general = part.get("quantity") or table.get("quantity")
    if general and not _ERROR_RATE.fullmatch(general) and any(term.may_be_rule for term in terms):
        raise refusal_at(
            value.source,
            f"'Bayes' may be the Bayes error, or the rule whose {general} is given. Say which: "
            "--heading 'Bayes=Bayes error' or 'Bayes=Bayes rule', or [table.headings] in a claims file.",
        )
    keys = {key: given for key, given in table.items() if key not in ("id", "title")}
    for special in (*(term.keys for term in terms), part):
        keys = overridden(keys, special)
    if keys.get("quantity") in OF_THE_POPULATION and not any(term.rule for term in terms):
        keys = {key: given for key, given in keys.items() if key not in _RULES}
    if "study" not in keys:
        keys = _without_others_parameters(keys, value.column.terms, shared)
        with located(f"{value.source}, under {value.column.name!r}"):
            _require_complete(keys, shared)
    of_pair = [part["id"]] if part else []
    names = [table["id"], *_id_parts(terms), *of_pair]
    keys = printed.claimed({"title": _title(keys, terms)} | keys | {"id": "/".join(names)})
    cell = Cell(table["title"], value.row, (*value.column.headings, *of_pair))
    return assemble(keys, shared, value.source, cell)


def overridden(general: Keys, special: Keys) -> Keys:
    if special.keys() & _RULES:
        general = {key: given for key, given in general.items() if key not in _RULES}
    return merged(general, special)


def _without_others_parameters(keys: Keys, column: Meaning, shared: Shared) -> Keys:
    """A row's k concerns only the columns whose loss has a k."""
    setting = keys.get("setting", {})
    if setting.keys() <= SETTINGS.keys():
        return keys
    own = {name for term in column for name in term.keys.get("setting", {})}
    for text in (keys.get("loss"), keys.get("quantity")):
        own |= {*parameters_of(text, shared.definitions), *parse(text).names()} if text else set()
    foreign = all_parameters(shared.definitions) - own
    return keys | {"setting": {name: given for name, given in setting.items() if name not in foreign}}


def _require_complete(keys: Keys, shared: Shared) -> None:
    """A claim would range over whatever is left open, which is never what a table's cell means."""

    def lacks(what: str, flag: str, key: str) -> Refusal:
        return Refusal(f"No heading gives {what}. Add one, or give {flag} ({key} in a claims file).")

    given = scoped_values(keys).keys()
    if "quantity" not in keys:
        raise lacks("the quantity", "--quantity, such as --quantity are", 'quantity = "are"')
    if needs_rule(keys["quantity"]) and not keys.keys() & _RULES:
        raise lacks("the loss", "--loss or --method", 'loss = "hinge"')
    if not given & {"delta", "mu_pos", "means", "components"}:
        raise lacks("Δ", "--delta or --population", "setting = { delta = 2 }")
    if "loss" in keys and parse(keys["loss"]).kind == "name":
        for name in parameters_of(keys["loss"], shared.definitions):
            if name not in given:
                example = f"{keys['loss']}({name}=...)"
                raise lacks(
                    f"{name} of {keys['loss']}",
                    f"{example} by --loss or --heading",
                    f"setting = {{ {name} = ... }}",
                )


def _is_named(term: HeadingTerm) -> bool:
    """It has an id of its own, or nothing from which one follows."""
    return "id" in term.keys or not term.facts


def _settings(terms: Meaning) -> Keys:
    """In one order, wherever each stands in the table: a loss's parameters first."""
    given = {name: value for term in terms for name, value in term.keys.get("setting", {}).items()}
    order = {name: rank for rank, name in enumerate(SETTINGS)}
    return {name: given[name] for name in sorted(given, key=lambda name: (order.get(name, -1), name))}


def _id_parts(terms: Meaning) -> list[str]:
    rules = [term.keys.get("id") or _slug(term.rule) for term in terms if term.rule]
    automatic = tuple(term for term in terms if not _is_named(term))
    quantities = [_slug(term.keys["quantity"]) for term in automatic if "quantity" in term.keys]
    others = [
        term.keys.get("id") or _slug(term.text.lower()) for term in terms if _is_named(term) and not term.rule
    ]
    setting = ",".join(f"{name}={_shortest(value)}" for name, value in _settings(automatic).items())
    return list(dict.fromkeys(filter(None, [*rules, *quantities, *others, setting])))


def _slug(text: str) -> str:
    """Without the spaces and brackets that a glob would need quoted."""
    return re.sub(r"[\[\]]", "_", text.replace(" ", "").replace("**", "^")).strip("_")


def _shortest(value: Any) -> str:
    """2.0 and 2 give one id."""
    text = str(value)
    return (
        format(Decimal(text).normalize(Context(len(text))), "f")
        if re.fullmatch(r"-?[0-9]*\.?[0-9]+(e-?[0-9]+)?", text)
        else _slug(text)
    )


def _title(keys: Keys, terms: Meaning) -> str:
    rule = next((term.text for term in terms if term.rule), keys.get("loss") or keys.get("method"))
    others = [
        term.text for term in terms if _is_named(term) and not term.rule and "quantity" not in term.keys
    ]
    setting = setting_words(_settings(tuple(term for term in terms if not _is_named(term))))
    title = title_words(keys.get("quantity", "Value"), rule, setting)
    return f"{title} ({', '.join(others)})" if others else title
