import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from derivations.errors import Refusal
from verify.model.figure import Panel, Series
from verify.report.axis import Axis
from verify.report.chart import chart
from verify.report.plot import draw


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.SVG", b"<?xml"), ("a.png", b"\x89PNG")])
def test_a_plot_has_the_format_of_its_name(figure, tmp_path, name, start):
    draw(figure, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_another_format_is_refused(figure, tmp_path):
    with pytest.raises(Refusal, match=r"\.pdf, \.svg or \.png"):
        draw(figure, tmp_path / "a.doc")
    assert not list(tmp_path.iterdir())


def test_a_label_is_not_read_as_mathematics(saying, tmp_path):
    draw(saying(r"_$\nothing{$ 中").figures[0], tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text(encoding="utf-8").count(r"_$\nothing{$") == 5


@given(st.lists(st.floats(), max_size=4), st.booleans())
@pytest.mark.parametrize("scale", [1, 1e-6])
def test_any_values_get_distinct_ticks_on_the_axis(scale, values, is_log):
    axis = Axis.covering([scale * value for value in values], is_log, 0, 100)
    labels = [label for _, label in axis.ticks()]
    assert 2 <= len(labels) == len(set(labels)) <= 10
    assert all(0 <= axis.place(value) <= 100 for value in values)


def test_ticks_are_round_and_say_their_values():
    assert [label for _, label in Axis.covering([-0.2, 0.65], False, 0, 1).ticks()] == [
        "−0.2", "0", "0.2", "0.4", "0.6",
    ]  # fmt: skip
    assert [label for _, label in Axis.covering([1e-6, 1e-3], True, 0, 1).ticks()] == [
        "10⁻⁶", "10⁻⁵", "0.0001", "0.001",
    ]  # fmt: skip


def test_a_missing_value_breaks_the_curve():
    series = Series("a", [0, 1, 2, 3, 4], [0, 1, math.nan, 3, 4], "theory")
    drawn = chart(Panel("", "x", "y", (series,)), {"a": 0})
    (line,) = drawn.shapes
    assert line.path.count("M") == 2
    assert line.path.endswith(f"{drawn.x.place(4):.1f} {drawn.y.place(4):.1f}")
    assert drawn.y.place(4) < drawn.y.place(0)
