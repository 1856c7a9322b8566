"""`fit`: coefficients, standard errors and tests on your data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from derivations.errors import Refusal
from verify.commands import flags


def _column(flag: str, text: str) -> object:
    return Option(flag, metavar="COLUMN", help=text)


Data = Annotated[Path, Argument(metavar="DATA", help="A CSV, TSV, xlsx or Parquet file with column names.")]
Label = Annotated[str, _column("--label", "The column of the two classes.")]
LossText = Annotated[str, Option("--loss", metavar="LOSS", help="A name or an expression in s.")]
Positive = Annotated[str | None, Option(metavar="LABEL", help="The positive class; else the later in order.")]
Columns = Annotated[list[str] | None, Option(metavar="A,B", help="The predictors; else every other column.")]
Factors = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns to take as categories, as written.")
]
Exclude = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that are not predictors.")]
References = Annotated[
    list[str] | None, Option("--reference", metavar="A=LEVEL", help="A factor's reference level; may repeat.")
]
Penalty = Annotated[str, Option(help="λ, in the penalty (λ/2)‖β‖².")]
Covariance = Annotated[str, Option("--cov", metavar="NAME", help="auto, hc0, hc1, hc2, hc3 or bootstrap.")]
Cluster = Annotated[str | None, _column("--cluster", "Rows with the same value here may be dependent.")]
Weights = Annotated[str | None, _column("--weights", "Sampling weights; their scale changes nothing.")]
Counts = Annotated[str | None, _column("--counts", "How often each row is repeated.")]
ClassWeight = Annotated[str | None, Option(metavar="balanced", help="Give the classes equal total weight.")]
Alpha = Annotated[float, Option(help="The level of tests; intervals cover with probability 1 − alpha.")]
Eliminate = Annotated[bool, Option("--eliminate", help="Drop predictors, one at a time, by Wald tests.")]
Tests = Annotated[
    list[str] | None, Option("--test", metavar="A,B", help="Test that these are all 0; may repeat.")
]
DropMissing = Annotated[bool, Option("--drop-missing", help="Leave out the rows with a missing value.")]
SheetName = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Decimal = Annotated[str | None, Option(metavar="point|comma", help="The decimal mark, where it is unclear.")]
Resamples = Annotated[int | None, Option(help="Of a bootstrap: 199 under auto, and else 999.")]
Latex = Annotated[bool, Option("--latex", help="Print a LaTeX tabular.")]


def command(
    data: Data,
    label: Label,
    loss: LossText,
    positive: Positive = None,
    columns: Columns = None,
    exclude: Exclude = None,
    factors: Factors = None,
    reference: References = None,
    ridge: Penalty = "0",
    cov: Covariance = "auto",
    cluster: Cluster = None,
    weights: Weights = None,
    counts: Counts = None,
    class_weight: ClassWeight = None,
    alpha: Alpha = 0.05,
    eliminate: Eliminate = False,
    test: Tests = None,
    drop_missing: DropMissing = False,
    sheet: SheetName = None,
    decimal: Decimal = None,
    resamples: Resamples = None,
    seed: flags.Seed = 0,
    defs: flags.Defs = None,
    format_name: flags.Format = "text",
    latex: Latex = False,
    as_json: flags.Json = False,
) -> None:
    """Coefficients, standard errors and tests on your data, for any loss."""
    from derivations.loss import Loss
    from derivations.scalar import exact
    from numerics.inference.classifier import MarginClassifier
    from numerics.inference.estimates import checked_alpha
    from verify.claims.side_files import read_definitions
    from verify.commands.fit.analysis import analyse
    from verify.commands.fit.model import Request, read_model_data
    from verify.commands.fit.output import print_analysis
    from verify.report.tabulate import checked_format

    format_name = checked_format("latex" if latex else format_name)
    if as_json and format_name != "text":
        raise Refusal(f"Choose either --json or {format_name}.")
    if class_weight is not None and class_weight.lower() != "balanced":
        raise Refusal(
            f"--class-weight takes only 'balanced', not {class_weight!r}. Give others with --weights."
        )
    classifier = MarginClassifier(
        Loss(loss, definitions=read_definitions(defs)),
        float(exact(ridge)),
        cov=cov,
        class_weight=class_weight and "balanced",
        resamples=resamples,
        random_state=seed,
    )
    checked_alpha(alpha)
    request = Request(
        label,
        positive,
        columns or (),
        factors or (),
        weights,
        counts,
        cluster,
        drop_missing,
        sheet,
        decimal,
        exclude or (),
        reference or (),
    )
    analysis = analyse(classifier, read_model_data(data, request), alpha, eliminate, test or ())
    print_analysis(analysis, "json" if as_json else format_name)
