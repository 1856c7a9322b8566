"""The worked study in examples/ holds."""

from pathlib import Path

import verify

STUDY = Path(verify.__file__).parents[1] / "examples" / "modelling" / "claims.toml"


def test_the_study_of_when_modelling_stops_paying():
    report = verify.check(STUDY, routes="symbolic,quadrature", jobs=1)
    assert [finding.verdict for finding in report.claims] == ["confirmed"] * 15
