"""A panel that ends at a singularity, as at 1 for Max(0, 1 − s)^1.5, condensed into a few power sums.

It takes a hundred ever narrower panels to close in on such an end. With t = (s − end)/width, their nodes are
summed once into Σ w·f·tʲ, and each normal density then enters through its Taylor series in t.
"""

from math import comb

from flint import arb, arb_mat, ctx

from numerics.precise.panels import MAX_PANELS, GaussPanel, too_many_panels

# By Cauchy, the density's j-th coefficient is at most its maximum on the disc |t| ≤ RADIUS, over RADIUS^j.
RADIUS = 4
# The density may vary by exp(MAX_VARIATION) over that disc; the extra bits pay for it.
MAX_VARIATION, EXTRA_BITS = 12, 24
# Every panel's ellipse lies in |t| ≤ 2.5, where |t|⁴ is below this.
POWER_ON_ELLIPSES = 40


def is_narrow(distance: arb, width: arb) -> bool:
    """Both are in standard deviations."""
    return bool(RADIUS * width * (distance + RADIUS * width) < MAX_VARIATION)


class SingularEnd:
    def __init__(self, whole: GaussPanel, end: arb) -> None:
        self.end, self.width = end, 2 * abs(whole.half)
        self.terms = (ctx.prec + EXTRA_BITS) // 2
        tolerance = whole.real_bound * self.width * arb(2) ** -(ctx.prec + EXTRA_BITS)
        self._sums, self._error = [arb(0)] * (self.terms + 4), arb(0)
        pending = [whole]
        for _ in range(MAX_PANELS):
            if not pending:
                break
            panel = pending.pop()
            if (mass := panel.real_bound * 2 * abs(panel.half)) < tolerance:
                self._error += mass.upper()
            elif rule := panel.nodes_for(arb(POWER_ON_ELLIPSES), tolerance):
                self._error += rule[1]
                self._add(panel, rule[0], tolerance)
            else:
                pending += panel.halves
        else:
            raise too_many_panels()
        self._hankel = arb_mat([self._sums[k : k + self.terms] for k in range(5)])

    def _add(self, panel: GaussPanel, count: int, tolerance: arb) -> None:
        nodes, values = panel.rule(count)
        places, terms = [(node - self.end) / self.width for node in nodes], values.entries()
        reach, mass = max(t.abs_upper() for t in places), sum(term.abs_upper() for term in terms)
        # Powers past the series' end weigh at most RADIUS^−j each; those left out here, at most reach^j.
        self._error += 2 * mass * arb(RADIUS) ** -self.terms
        for j in range(len(self._sums)):
            if mass < tolerance:
                self._error += 2 * mass
                break
            self._sums[j] += sum(terms)
            terms, mass = [term * t for term, t in zip(terms, places, strict=True)], mass * reach

    def moments(self, mean: arb, inverse_spread: arb) -> arb_mat:
        """∫ f(s)·zᵏ·exp(−z²/2) ds for k ≤ 4, errors included."""
        z, step = (self.end - mean) * inverse_spread, self.width * inverse_spread
        first, second = -z * step, -step * step
        series = [(-z * z / 2).exp()]
        series.append(first * series[0])
        for j in range(2, self.terms):
            series.append((first * series[-1] + second * series[-2]) / j)
        radius = RADIUS * step
        nearest = (abs(z) - radius).lower().max(arb(0))
        error = arb(0, (self._error * ((radius * radius - nearest * nearest) / 2).exp()).upper())
        in_t = self._hankel * arb_mat(self.terms, 1, series) + arb_mat(5, 1, [error] * 5)
        z_powers, step_powers = [arb(1)], [arb(1)]
        for _ in range(4):
            z_powers.append(z_powers[-1] * z)
            step_powers.append(step_powers[-1] * step)
        binomial = [
            [comb(k, j) * z_powers[k - j] * step_powers[j] if j <= k else 0 for j in range(5)]
            for k in range(5)
        ]
        return arb_mat(binomial) * in_t
