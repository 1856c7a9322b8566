"""A table is judged at the settings that its captions and notes state, or else it is refused."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from derivations.errors import Refusal
from derivations.settings import SETTINGS, value_of
from verify.claims.assembly import merged, scoped_values
from verify.claims.tables.stated import Stated
from verify.claims.values import Keys
from verify.model.claim import Claim

# What else may say what a setting would.
_IN_PLACE_OF = {
    "noise": ("noise_pos", "noise_neg"),
    "cov_ratio": ("covariance_neg", "components"),
    "correlation": ("covariance", "components"),
    "components": ("df",),
    **dict.fromkeys(("delta", "signal"), ("mu_pos", "components")),
    "p": ("mu_pos", "components", "kappa"),
    "prior": ("components",),
}
# Words such as "class weights" or "heavy tails" may mean this other setting; a stated number may not.
_ALSO_MEANT = {"weight_pos": "weight_neg", "cost_pos": "cost_neg", "df": "components"}


def _is_equal(first: Any, second: Any) -> bool:
    try:
        return Fraction(str(first)) == Fraction(str(second))
    except (ValueError, ZeroDivisionError):
        return str(first) == str(second)


def heeded(stated: Sequence[Stated], table: Keys) -> Keys:
    """The table's keys, with each setting that is stated for every cell and that they leave open."""
    given = scoped_values(table).keys()
    setting = {
        each.key: each.value
        for each in stated
        if each.is_general
        and not given & {each.key, *_IN_PLACE_OF.get(each.key, ())}
        and not _is_equal(each.value, value_of(each.key, {}))
        and all(
            _is_equal(other.value, each.value)
            for other in stated
            if other.key == each.key and other.value is not None
        )
    }
    return merged(table, {"setting": setting}) if setting else table


def require_heeded(stated: Sequence[Stated], claims: Sequence[Claim], place: str) -> None:
    # A setting such as the ridge does not bear on the Bayes error.
    claims = [claim for claim in claims if claim.rule] or claims
    lines = dict.fromkeys(filter(None, (_objection(each, claims) for each in stated)))
    if lines:
        raise Refusal("\n".join(f"{place}: {line}" for line in lines))


def _objection(stated: Stated, claims: Sequence[Claim]) -> str:
    key, says = stated.key, f"A caption or a note says {stated.phrase!r}"
    way_out = (
        "If it does not bear on the cells, pass over it: "
        f"--heading '{stated.phrase}=ignore', or in [table.headings]."
    )
    if stated.is_scale:
        return (
            f"{says}, but not every cell is read at that scale. Mark each column of percentages, "
            f"as in --heading 'SVM=SVM (%)'. {way_out}"
        )
    if not key:
        values = {str(value) for claim in claims for value in claim.setting.values()}
        if stated.value is not None and any(_is_equal(stated.value, value) for value in values):
            return ""
        return f"{says}, which is not read. Give any setting that it means by its flag. {way_out}"
    scopes = [claim.scoped for claim in claims]
    if all(scope & set(_IN_PLACE_OF.get(key, ())) for scope in scopes):
        return ""
    if stated.value is None and all(_ALSO_MEANT.get(key) in scope for scope in scopes):
        return ""
    is_given = (all if key in SETTINGS else any)(key in scope for scope in scopes)
    if not is_given and (stated.value is None or not _is_equal(stated.value, value_of(key, {}))):
        flag = (
            "--population" if key == "components" else SETTINGS[key].flag if key in SETTINGS else "--heading"
        )
        return (
            f"{says}, but no heading gives {key}. Give it with {flag}, or in the table's `setting`. {way_out}"
        )
    if stated.value is not None and not any(
        _is_equal(stated.value, value_of(key, claim.setting)) for claim in claims
    ):
        return f"{says}, but no cell would be judged at that {key}. {way_out}"
    return ""
