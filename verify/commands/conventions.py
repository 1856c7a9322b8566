"""What a reader must know of a setting before reading its numbers."""

from collections.abc import Iterable, Iterator

from derivations.population import ONES, Population


def conventions(populations: Iterable[Population]) -> list[str]:
    return list(dict.fromkeys(sentence for each in populations for sentence in _sentences(each)))


def _sentences(population: Population) -> Iterator[str]:
    if population.least_df is not None:
        yield (
            "With Student-t classes the given covariance is the scale matrix, in which Δ is measured too; "
            "the variance is ν/(ν − 2) times as large."
        )
    if population.class_weights != ONES:
        yield "The class weights are not normalised. LDA adds the log of their ratio to its intercept."
    if population.costs != ONES:
        yield "Every error is an expected cost, which the Bayes rule minimises."
    if population.has_fixed_sizes:
        yield "The class sizes are fixed at n·π, so G is the score's covariance within the classes."
