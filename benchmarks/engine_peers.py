"""The ways to fit a linear classifier without the engine, each written as an expert would.

A peer takes x (n-by-p), y, falling penalties and a tolerance, and returns a rule for each penalty.
"""

import highspy
import numpy as np
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import log_ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from numerics.fitting import fit_path


def logistic(s):
    decay = np.exp(-s)
    return np.log1p(decay).sum(), -decay / (1 + decay)


def exponential(s):
    decay = np.exp(-s)
    return decay.sum(), -decay


def squared_hinge(s):
    shortfall = np.maximum(1 - s, 0)
    return shortfall @ shortfall, -2 * shortfall


def probit(s):
    logarithm = log_ndtr(s)
    return -logarithm.sum(), np.exp(-0.5 * s * s - logarithm) / -np.sqrt(2 * np.pi)


def dwd(s):
    reciprocal = 0.5 / np.maximum(s, 0.5)
    return (0.5 * reciprocal + np.maximum(0.5 - s, 0)).sum(), -reciprocal * reciprocal


def quartic_hinge(s):
    shortfall = np.maximum(1 - s, 0)
    cube = shortfall * shortfall * shortfall
    return cube @ shortfall, -4 * cube


def lbfgsb(total_and_slopes):
    def solve(x, y, ridges, tolerance):
        z, beta, rules = np.vstack([y, x.T * y]), np.zeros(x.shape[1] + 1), []

        def objective(beta, ridge):
            total, slopes = total_and_slopes(beta @ z)
            gradient = z @ slopes / len(y)
            gradient[1:] += ridge * beta[1:]
            return total / len(y) + ridge / 2 * beta[1:] @ beta[1:], gradient

        for ridge in ridges:
            options = {"gtol": tolerance, "ftol": 0}
            beta = minimize(objective, beta, (ridge,), "L-BFGS-B", jac=True, options=options).x
            rules.append(beta)
        return rules

    return solve


def statsmodels(model):
    def solve(x, y, ridges, tolerance):
        problem = model(y > 0, np.column_stack([np.ones(len(y)), x]), check_rank=False)
        return [problem.fit(disp=0, tol=100 * tolerance, skip_hessian=True).params]

    return solve


LOGIT, PROBIT = statsmodels(sm.Logit), statsmodels(sm.Probit)


def scikit_logistic(x, y, ridges, tolerance):
    model, rules = LogisticRegression(solver="newton-cholesky", tol=tolerance, warm_start=True), []
    for ridge in ridges:
        model.set_params(C=1 / (len(y) * ridge) if ridge else np.inf).fit(x, y)
        rules.append(np.append(model.intercept_, model.coef_))
    return rules


def scikit_svc(x, y, ridges, tolerance):
    models = (SVC(kernel="linear", C=1 / (len(y) * ridge), tol=tolerance).fit(x, y) for ridge in ridges)
    return [np.append(model.intercept_, model.coef_) for model in models]


def highs_dual(least_multiplier):
    """max Σ αᵢ with Σ αᵢzᵢ = 0 and least ≤ α ≤ 1, through HiGHS's own interface: `linprog` is slower."""
    solver = highspy.Highs()
    for option in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
        solver.setOptionValue(*option)

    def solve(x, y, ridges, tolerance):
        z = np.column_stack([y, x * y[:, None]])
        n, d = z.shape
        starts, rows = np.arange(0, n * d, d, dtype=np.int32), np.tile(np.arange(d, dtype=np.int32), n)
        solver.clearModel()
        solver.addRows(d, np.zeros(d), np.zeros(d), 0, [], [], [])
        solver.addCols(
            n, -np.ones(n), np.full(n, least_multiplier), np.ones(n), n * d, starts, rows, z.ravel()
        )
        solver.run()
        return [-np.array(solver.getSolution().row_dual)]

    return solve


def cvxpy(loss):
    return lambda x, y, ridges, tolerance: fit_path(loss, x.T[None], y[None], ridges, fitter="cvxpy").beta[0]
