"""The symmetric square root of a positive definite matrix, enclosed."""

from flint import arb, arb_mat, ctx

from derivations.errors import Absent, Unresolved

MAX_ITERATIONS = 200


def _frobenius(matrix: arb_mat) -> arb:
    return sum((entry.abs_upper() ** 2 for entry in matrix.entries()), arb(0)).sqrt()


def _require_positive(matrix: arb_mat) -> None:
    rows = matrix.tolist()
    for size in range(1, len(rows) + 1):
        minor = arb_mat([row[:size] for row in rows[:size]]).det()
        if not minor > 0:
            raise (Absent if minor < 0 else Unresolved)(
                "sqrtm is taken of a matrix that is not positive definite."
            )


def symmetric_root(matrix: arb_mat) -> arb_mat:
    """Denman and Beavers's iteration finds X, and ‖X − √A‖ ≤ ‖X² − A‖·‖X⁻¹‖ for positive definite X and A."""
    if not matrix.overlaps(matrix.transpose()):
        raise Unresolved("sqrtm is found only for a symmetric matrix.")
    _require_positive(matrix)
    root, inverse_root = matrix.mid(), matrix.mid() ** 0
    for _ in range(MAX_ITERATIONS):
        previous = root
        root, inverse_root = ((root + inverse_root.inv()) / 2).mid(), ((inverse_root + root.inv()) / 2).mid()
        if _frobenius(root - previous) < _frobenius(root) * arb(2) ** -(ctx.prec // 2 + 4):
            break
    root = ((root + root.transpose()) / 2).mid()
    _require_positive(root)
    error = arb(0, (_frobenius(root * root - matrix) * _frobenius(root.inv())).upper())
    return root + arb_mat(root.nrows(), root.ncols(), [error] * len(root.entries()))
