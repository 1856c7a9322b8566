"""The table of settings: the names that fix a problem, apart from a rule's own parameters.

Commands take their flags from it, claims and studies their keys, tables their headings and reports their
symbols. `derivations.problem` turns the values into a `Problem`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Setting:
    """A number has a `range`, a word has `choices`, and a vector or a matrix has neither."""

    key: str
    meaning: str
    symbol: str = ""
    latex: str = ""
    name: str = ""
    """What a formula calls it, if not by its key."""
    headings: tuple[str, ...] = ()
    range: str = ""
    usual: str = ""
    """Where it ranges when a formula mentions it and the claim is silent, if not over all of `range`."""
    choices: tuple[str, ...] = ()
    default: str = ""
    """A value, or the key of the setting whose value it takes."""
    excludes: tuple[str, ...] = ()
    replaces: tuple[str, ...] = ()
    """What it removes when it changes a setting, as in are(noise=0)."""

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")


_MOMENTS = ("mu_pos", "mu_neg", "covariance", "covariance_neg")
_TABLE = (
    Setting(
        "delta", "the Mahalanobis distance Δ between the classes", "Δ", r"\Delta", name="Delta",
        headings=("Δ", "Mahalanobis distance", "distance"), range="(0, inf)", excludes=_MOMENTS,
    ),
    Setting(
        "prior", "π₊, the share of the positive class", "π₊", r"\pi_{+}",
        headings=("π+", "π₊", "π", "pi+", "pi", "pi plus", "prior probability"),
        range="(0, 1)", default="1/2",
    ),
    Setting(
        "p", "the dimension, or inf", "p", "p",
        headings=("dimension",), range="[1, inf)", default="1", replaces=("kappa",),
    ),
    Setting(
        "kappa", "κ, the limit of p/n as both grow; the added dimensions are noise", "κ", r"\kappa",
        headings=("κ", "p/n"), range="(0, inf)", replaces=("p", "n", "target_excess"),
        excludes=("p", "n", "target_excess", "signal", "correlation"),
    ),
    Setting(
        "n", "a sample size, at which the mean error is predicted", "n", "n",
        headings=("sample size",), range="(0, inf)", usual="[10, inf)", replaces=("kappa",),
    ),
    Setting(
        "target_excess", "the mean excess error for which a sample size is sought",
        range="(0, 1)", replaces=("kappa",),
    ),
    Setting(
        "cov_ratio", "C: the negative class has C times the covariance", "C", "C",
        headings=("covariance ratio",), range="(0, inf)", default="1",
        replaces=("covariance_neg",), excludes=("covariance_neg",),
    ),
    Setting(
        "noise", "the rate at which training labels are flipped",
        headings=("noise rate", "label noise", "mislabeling rate", "mislabelling rate"),
        range="[0, 1/2)", default="0", replaces=("noise_pos", "noise_neg"),
    ),
    Setting("noise_pos", "that rate for positives", range="[0, 1)", usual="[0, 1/2)", default="noise"),
    Setting("noise_neg", "that rate for negatives", range="[0, 1)", usual="[0, 1/2)", default="noise"),
    Setting(
        "ridge", "λ, in the penalty (λ/2)‖β‖²", "λ", r"\lambda",
        headings=("λ", "lambda"), range="[0, inf)", default="0",
    ),
    Setting(
        "signal", "whether the first predictor has all of the distance Δ, or each an equal share",
        choices=("sparse", "dense"), default="sparse", excludes=_MOMENTS,
    ),
    Setting(
        "correlation", "the correlation of every two predictors; the distance stays Δ",
        range="(-1, 1)", usual="[0, 1)", default="0", excludes=_MOMENTS,
    ),
    Setting(
        "df", "ν, for Student-t classes, whose scale matrix the covariance then is", "ν", r"\nu",
        headings=("ν", "d.f.", "degrees of freedom"), range="(0, inf)", usual="(4, inf)", default="inf",
    ),
    Setting(
        "weight_pos", "a factor on the training loss of each point labelled positive", "w₊", "w_{+}",
        headings=("w+", "w₊", "positive weight"), range="(0, inf)", default="1",
    ),
    Setting(
        "weight_neg", "that factor for negatives", "w₋", "w_{-}",
        headings=("w-", "w₋", "negative weight"), range="(0, inf)", default="1",
    ),
    Setting(
        "cost_pos", "the cost of misclassifying a positive; errors become expected costs", "c₊", "c_{+}",
        headings=("false negative cost",), range="(0, inf)", default="1",
    ),
    Setting(
        "cost_neg", "that cost for a negative", "c₋", "c_{-}",
        headings=("false positive cost",), range="(0, inf)", default="1",
    ),
    Setting(
        "sampling", "whether the class sizes are binomial, or fixed at n·π",
        choices=("random", "fixed"), default="random",
    ),
    Setting("mu_pos", "the positive class's mean", "μ₊"),
    Setting("mu_neg", "the negative class's mean", "μ₋"),
    Setting("covariance", "the covariance: a matrix, a diagonal or one variance", "Σ", name="Sigma"),
    Setting("covariance_neg", "the negative class's covariance, where it differs", name="Sigma_neg"),
    Setting(
        "components", "a mixture: tables of weight, label, mean, covariance and perhaps df",
        excludes=("delta", "prior", "cov_ratio", "signal", "correlation", *_MOMENTS),
    ),
)  # fmt: skip
SETTINGS = {setting.key: setting for setting in _TABLE}
REGIME_KEYS = ("kappa", "n", "target_excess")
"""The settings that say how large the sample is. They have no default, and each brings its own quantities."""
_SPELLINGS = {"Δ": "delta", "κ": "kappa"} | {setting.name: setting.key for setting in _TABLE if setting.name}


def setting_key(name: str) -> str:
    """The key that a name stands for: `Delta` is `delta`, and `Sigma` is `covariance`."""
    return _SPELLINGS.get(name, name.lower() if name.lower() in SETTINGS else name)


def formula_name(key: str) -> str:
    return (SETTINGS[key].name if key in SETTINGS else "") or key


def symbol(key: str) -> str:
    return (SETTINGS[key].symbol if key in SETTINGS else "") or {"beta": "β"}.get(key, key)


def value_of(key: str, setting: Mapping[str, Any]) -> Any:
    """The given value, or else the default; None if there is neither."""
    if key in setting or key not in SETTINGS:
        return setting.get(key)
    default = SETTINGS[key].default
    return value_of(default, setting) if default in SETTINGS else default or None


def changed(setting: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    gone = {old for key in changes.keys() & SETTINGS.keys() for old in SETTINGS[key].replaces}
    return {key: value for key, value in setting.items() if key not in gone} | dict(changes)


def in_order(setting: Mapping[str, Any]) -> dict[str, Any]:
    """The table's keys in its order, and then a loss's parameters and any variables."""
    return {key: setting[key] for key in (*SETTINGS, *setting) if key in setting}
