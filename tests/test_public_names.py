"""Each name that the docs show has a docstring with its parameters and an example, which is run."""

import ast
import doctest
import inspect
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from derivations import Component, Loss, Method, Population, derive
from numerics import MarginClassifier, asymptotics, simulate
from numerics.fitting import fit, fit_many, fit_path
from numerics.fitting.separation import find_separation
from numerics.precise.result import Asymptotics
from numerics.simulation.results import Study
from verify import battery, check
from verify.model.finding import Report
from verify.testing import claim_tests

ROOT = Path(__file__).parent.parent
METHODS = {
    Loss: "bind",
    Population: "canonical gaussian mixture with_label_noise with_design",
    Report: "to_frame",
    Study: "to_frame",
    Asymptotics: "text influence",
    MarginClassifier: "fit conf_int decision_function_se wald_test summary backward_eliminate "
    "predict_proba odds_ratios",
}
PUBLIC = [
    *(Component, Loss, Method, derive, MarginClassifier, asymptotics, simulate),
    *(fit, fit_many, fit_path, find_separation, battery.run, check, claim_tests),
    *(getattr(owner, name) for owner, names in METHODS.items() for name in names.split()),
]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__qualname__)
def test_its_example_runs(public, monkeypatch):
    monkeypatch.chdir(ROOT)
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 200)
    X = rng.normal(size=(200, 2)) + np.outer(y, [1, 0])
    names = (
        vars(inspect.getmodule(public)) | globals() | {"X": X, "y": y, "model": MarginClassifier().fit(X, y)}
    )
    text = inspect.getdoc(public)
    example = doctest.DocTestParser().get_doctest(text, names, public.__qualname__, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert "Parameters\n----------" in text or list(inspect.signature(public).parameters) == ["self"]
    assert outcome.attempted and not outcome.failed


def test_a_class_name_means_one_thing():
    files = [
        path for package in ("derivations", "numerics", "verify") for path in (ROOT / package).rglob("*.py")
    ]
    nodes = (node for path in files for node in ast.parse(path.read_text("utf-8")).body)
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
