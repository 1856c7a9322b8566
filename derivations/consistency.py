"""The cases in which a rule is proved to tend to the Bayes rule."""

import sympy

from derivations.method import Method
from derivations.problem import Problem
from derivations.properties import fisher_scale


def must_be_consistent(problem: Problem) -> bool:
    """For classes of one elliptical shape, S = 0 puts every unpenalised slope along Fisher's.

    Then either symmetry puts the rule's cut and the Bayes rule's midway between the means, or the rule
    estimates the linear log odds of Gaussian classes, and the class weights move those just as the costs do.
    """
    population, rule = problem.population, problem.rule
    if not population.scored.has_fisher_boundary:
        return False
    (weight_pos, weight_neg), (cost_pos, cost_neg) = population.class_weights, population.costs
    is_gaussian = population.cov_ratio == 1 and not population.clean
    has_bayes_odds = is_gaussian and sympy.expand(weight_pos * cost_neg - weight_neg * cost_pos) == 0
    is_midway = population.weighted.is_symmetric and population.scored.is_symmetric
    if isinstance(rule, Method):
        along_fisher = not rule.diagonal_weight or population.dimension == 1
        # Fisher's rule takes its means from the sample as it is, without the weights.
        return rule.diagonal_weight is None or (
            along_fisher
            and (has_bayes_odds or (is_midway and (population.is_symmetric or not population.clean)))
        )
    if is_midway:
        return problem.ridge == 0 or population.dimension == 1
    return problem.ridge == 0 and has_bayes_odds and fisher_scale(rule) is not None
