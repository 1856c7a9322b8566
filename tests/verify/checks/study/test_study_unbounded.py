from verify.checks.study.check import check_simulated
from verify.model.claim import Claim
from verify.model.options import Options

UNBIASED = "(0.8*log(1+exp(-s)) - 0.2*log(1+exp(s)))/0.6"


def test_a_claim_that_meets_an_unbounded_sample_is_undecided():
    study = {"n": [100], "setting": {"delta": 2, "p": 5, "noise": "1/5"}, "replicates": 200}
    claim = Claim("c", study=study, loss=UNBIASED, holds="mean(error) < 0.5")
    finding = check_simulated([claim], Options(jobs=1))[0][0]
    assert finding.verdict == "undecided" and "no minimiser" in finding.reason
    assert "falls without bound" in finding.routes["simulation"].reason
