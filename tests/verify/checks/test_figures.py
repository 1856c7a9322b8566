import math
from statistics import NormalDist

import pytest

from derivations.errors import Refusal
from verify.checks.figure import Plotted, draw
from verify.claims.assembly import Shared
from verify.claims.bundled import bundled
from verify.claims.document import Document
from verify.claims.figure_schema import FigurePlan
from verify.claims.reader import read_claims

PLAIN = {"id": "mine", "sweep": {"delta": "1:3"}, "series": [{"y": "bayes_error"}]}


def drawn(**keys):
    return draw(
        Document("The figure 'mine'", PLAIN | keys).read_as(FigurePlan), Plotted(Shared(), "symbolic")
    )


def figures_of(file):
    return [draw(plan, Plotted(file.shared, "symbolic")) for plan in file.figures]


def test_a_users_figure_with_their_own_loss_and_abbreviation(tmp_path):
    (tmp_path / "mine.toml").write_text("""
        [loss.mine]
        expression = "exp(-2*s)"
        [define]
        half = "Delta/2"
        [[figure]]
        id = "slope"
        loss = "mine"
        sweep = { Delta = [1, 2.5] }
        series = [{ y = "beta[1]" }, { y = "beta[1] - half", method = "lda" }]
        panels = [{ title = "Balanced" }, { setting = { prior = 0.75 }, series = [{ y = "beta[0]" }] }]
    """)
    file = read_claims(tmp_path / "mine.toml")
    (figure,) = figures_of(file)
    balanced, unbalanced = figure.panels
    assert (balanced.title, balanced.x_label, balanced.series[0].x) == ("Balanced", "delta", [1, 2.5])
    assert balanced.series[0].y == pytest.approx([0.25, 0.625])
    assert balanced.series[1].y == pytest.approx([0.5, 1.25])
    assert unbalanced.series[0].y == pytest.approx([math.log(3) / 4] * 2)


def test_a_quantity_that_stops_existing_leaves_a_gap():
    figure = drawn(setting={"delta": 1}, sweep={"prior": "0.5,0.95"}, loss="hinge", series=[{"y": "V[1, 1]"}])
    assert [math.isnan(y) for y in figure.panels[0].series[0].y] == [False, True]


def test_a_vertical_line_spans_the_curves():
    curve, line = drawn(sweep={"t": "0:2"}, series=[{"y": "t^2"}, {"vertical": "3/2"}]).panels[0].series
    assert (curve.y, line.x, line.y) == ([0, 1, 4], [1.5, 1.5], [0, 4])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"captoin": "x"}, "Did you mean 'caption'"),
        ({"sweep": {"delta": "1:2", "prior": "0.5"}}, "one key"),
        ({"sweep": {"delta": "1:1000"}}, "at most 500"),
        ({"sweep": {"t": "1:2"}}, "delta"),
        ({"series": []}, "at least 1"),
        ({"series": [{"label": "a"}]}, "either y"),
        ({"series": [{"y": "V(hinge)"}]}, "one number"),
        ({"series": [{"y": "aer(hinge)"}]}, "aer"),
        ({"series": [{"y": "sqrt(-Delta)"}]}, "no value anywhere"),
        ({"series": [{"y": "1", "lower": "0"}]}, "both lower and upper"),
        ({"series": [{"y": "1", "style": "lien"}]}, "Did you mean 'line'"),
        ({"log_y": "yes"}, "true or false"),
    ],
)
def test_a_mistake_is_refused_with_the_figures_name(keys, message):
    with pytest.raises(Refusal, match=f"The figure 'mine'.*{message}"):
        drawn(**keys)


def test_the_bundled_figures_have_every_point():
    figures = {figure.id: figure for file in bundled() for figure in figures_of(file)}
    assert len(figures) == 4
    series = [each for figure in figures.values() for panel in figure.panels for each in panel.series]
    assert all(math.isfinite(y) for each in series for y in each.y)
    excess, bayes = figures["lee-wang/figure1"].panels
    assert bayes.series[0].y[0] == pytest.approx(NormalDist().cdf(-1))
    assert all(abs(each.y[0]) < 1e-9 < each.y[-1] for each in excess.series)
