"""The names that a formula may use, beside its abbreviations and its scope's variables."""

# Each takes an optional rule and settings: are, are(hinge), are(logistic, prior=0.9), bayes_error(delta=1).
QUANTITIES = (
    *(
        "risk",
        "S",
        "H",
        "G",
        "V",
        "beta",
        "slope",
        "influence",
        "a_star",
        "are",
        "consistent",
        "excess_constant",
    ),
    *("error_hessian", "limit_error", "limit_excess", "best_linear_error", "bayes_error"),
)
OF_THE_POPULATION = ("bayes_error", "best_linear_error")

# A formula's name for each scalar of the setting, and its default.
SCALARS = {
    "Delta": ("delta", None),
    "prior": ("prior", "1/2"),
    "p": ("p", "1"),
    "cov_ratio": ("cov_ratio", "1"),
    "noise": ("noise", "0"),
    "ridge": ("ridge", "0"),
}
ARRAYS = ("mu_pos", "mu_neg", "Sigma", "e1")
MATRIX_FUNCTIONS = ("eye", "zeros", "block", "diag", "inv", "sqrtm", "norm", "trace")
