import numpy as np

from numerics.fitting.floats import margins
from numerics.fitting.separation import find_separation


def overlapping(n=5000, p=6):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, p)), rng.choice([-1.0, 1.0], n)


def test_points_on_the_hyperplane_make_it_quasi_complete():
    found = find_separation(np.array([[-1.0], [0], [0], [1]]), np.array([-1.0, -1, 1, 1]))
    assert (found.complete, found.columns) == (False, (0,))


def test_overlap_survives_collinear_constant_and_wild_columns():
    x, y = overlapping()
    x[:, 1], x[:, 2], x[0, 3] = 2 * x[:, 0], 5, 1e12
    assert find_separation(x, y) is None


def test_complete_separation_names_only_the_columns_it_needs():
    x, _ = overlapping()
    y = np.sign(x[:, 1] - x[:, 4] + 0.3)
    x = x * [1, 1e6, 1, 1, 1e-3, 1] + 1e3
    found = find_separation(x, y)
    assert (found.complete, found.columns) == (True, (1, 4))
    assert margins(found.direction, x, y).min() > 0


def test_a_rare_category_in_one_class_is_found():
    x, y = overlapping()
    x[:, 3] = 0
    x[np.flatnonzero(y > 0)[[11, 12]], 3] = 1
    found = find_separation(x, y)
    assert (found.complete, found.columns) == (False, (3,))
    x[np.flatnonzero(y < 0)[11], 3] = 1
    assert find_separation(x, y) is None


def test_one_point_spoils_separation_unless_it_has_no_weight():
    x, _ = overlapping()
    y, weights = np.sign(x[:, 0]), np.ones(len(x))
    spoiler = np.argmin(np.linalg.norm(x - np.eye(6)[0], axis=1))
    y[spoiler], weights[spoiler] = -1, 0
    assert find_separation(x, y) is None
    assert find_separation(x, y, weights).complete
