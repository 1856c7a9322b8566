"""A determinant in a study, where each replicate has its own matrix."""

import numpy as np

from verify.checks.study.evaluation import InStudy
from verify.checks.study.stack import Stack


def test_each_replicate_has_its_determinant():
    matrices = Stack(np.array([[[2.0, 1.0], [1.0, 3.0]], [[0.0, 1.0], [4.0, 0.0]]]))
    assert np.allclose(InStudy.det(None, matrices), [5, -4])
