"""A claims file of format 1 keeps its meaning."""

import pytest

import verify


def finding(tmp_path, text, version=1):
    path = tmp_path / "claims.toml"
    path.write_text(f'format_version = {version}\n[[claim]]\nid = "mine"\n{text}', "utf-8")
    return verify.check(path, routes="symbolic").claims[0]


def test_its_own_variable_stays_its_own_and_the_verdict_says_so(tmp_path):
    text = 'setting = { delta = 2, correlation = 3 }\nholds = "bayes_error*correlation < 0.48"'
    found = finding(tmp_path, text)
    assert found.verdict == "confirmed"
    assert "format_version = 2" in found.reason
    with pytest.raises(ValueError, match="correlation"):
        finding(tmp_path, text, 2)


def test_its_own_abbreviation_stays_its_own(tmp_path):
    text = 'holds = "lda_limit_error == 7"\n[define]\nlda_limit_error = "3 + 4"'
    assert finding(tmp_path, text).verdict == "confirmed"


@pytest.mark.parametrize(("version", "verdict"), [(1, "confirmed"), (2, "refuted")])
def test_its_equation_for_every_prior_is_about_a_rule_with_a_slope(tmp_path, version, verdict):
    text = """loss = "hinge"
over = { prior = "(0, 1)" }
holds = "prior*Phi((1 - beta[0])/beta[1] - Delta/2) == (1 - prior)*Phi((1 + beta[0])/beta[1] - Delta/2)"
"""
    assert finding(tmp_path, text, version).verdict == verdict
