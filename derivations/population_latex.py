"""A population as a notebook shows it."""

from typing import TYPE_CHECKING

import sympy

from derivations.component import Component

if TYPE_CHECKING:
    from derivations.population import Population

# Components and dimensions that are shown in full.
MAX_SHOWN = 8


def population_latex(population: "Population") -> str:
    rows = r" \\ ".join(_latex_row(component) for component in population.components[:MAX_SHOWN])
    rest = r" \\ \vdots" if len(population.components) > MAX_SHOWN else ""
    p = r"\infty" if population.p == float("inf") else population.p
    noise = r" \text{ (noise in the other dimensions)}" if population.noise_dimensions else ""
    design = "".join(
        rf",\ \text{{{name} }} {sympy.latex(pair)}"
        for name, pair in (("weights", population.class_weights), ("costs", population.costs))
        if pair != (1, 1)
    )
    design += r",\ \text{fixed class sizes}" * population.has_fixed_sizes
    law = rf"\begin{{cases}} {rows}{rest} \end{{cases}}"
    return rf"$\displaystyle (y, x) \sim {law} \quad p = {p}{noise}{design}$"


def _latex_row(component: Component) -> str:
    size = len(component.mean)
    mean, covariance = sympy.Matrix(component.mean), sympy.Matrix(component.covariance[:MAX_SHOWN])
    name = "N" if component.df is None else f"t_{{{sympy.latex(component.df)}}}"
    law = rf"N_{{{size}}}(\mu, \Sigma)" if component.df is None else rf"{name}(\mu, \Sigma)"
    if size <= MAX_SHOWN:
        parts = (mean[0], covariance[0]) if size == 1 else (mean, covariance)
        law = rf"{name}\left({', '.join(map(sympy.latex, parts))}\right)"
    return rf"{component.label:+d},\ {law} & \text{{with probability }} {sympy.latex(component.weight)}"
