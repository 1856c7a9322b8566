"""errata.tex: the discrepancies as a document to send to the authors. It is ASCII, for pdflatex."""

import textwrap
from collections.abc import Iterator

from verify.model.finding import Finding, Report
from verify.report import digest, escape, prose, rerun, sources, typeset, wording
from verify.report.escape import latex as text
from verify.report.layout import cell_words

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage{amsmath,graphicx}
\usepackage[margin=25mm]{geometry}
\setcounter{MaxMatrixCols}{400}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\raggedright
\relpenalty=10000
% A formula that is a little wider than the line shrinks to fit it, and a much wider one breaks.
\newcommand{\formula}[1]{\par\nopagebreak\smallskip\sbox0{$\displaystyle #1$}%
  \ifdim\wd0>1.5\linewidth{\leftskip=2em\lineskip=4pt\lineskiplimit=4pt$\displaystyle #1$\par}%
  \else\centerline{\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}\fi\smallskip\par}
\newcommand{\field}[1]{\par\textit{#1.}\ }"""

_SECTIONS = {
    "conflict": "Conflicts between our own routes",
    "refuted": "Errata",
    "last_digit": "Last digits",
    "undecided": "Not settled",
}
# A longer formula could pass the widest box that TeX can measure, and is given as text.
_LONGEST_TYPESET = 1500
_SOURCE_WIDTH = 110


def errata_tex(report: Report) -> str:
    groups = digest.discrepancies(report)
    lines = [r"\begin{document}", rf"{{\LARGE {text(report.title or wording.DEFAULT_TITLE)}\par}}\medskip"]
    lines += [
        text(f"{digest.consequences(report)} {digest.headline(report)}"),
        text(f"A box marks what a correction changes. {wording.INDICES}")
        if groups
        else "There are no errata.",
    ]
    for verdict, heading in _SECTIONS.items():
        chosen = [group for group in groups if group.finding.verdict == verdict]
        lines += [rf"\section{{{heading}}}"] if chosen else []
        for erratum in digest.errata(chosen):
            lines += [rf"\subsection{{{text(digest.erratum_title(erratum))}}}"]
            lines += _erratum(erratum[0]) if len(erratum) == 1 else _cells(digest.flattened(erratum))
    if report.command:
        lines += [r"\bigskip" + _field("To reproduce", _code(rerun.report_command(report)))]
    body = (
        textwrap.fill(line, _SOURCE_WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in lines
        if line
    )
    return "\n".join([_PREAMBLE, *body, r"\end{document}", ""])


def _cells(findings: list[Finding]) -> Iterator[str]:
    yield _field("Place", text(findings[0].claim.location))
    yield _field("Note", text(" ".join(digest.notes(findings))))
    yield r"\begin{itemize}\setlength{\itemsep}{0pt}\setlength{\parskip}{0pt}"
    for finding in findings:
        found = f", found {wording.rounded(finding.value)} ({finding.basis})" if finding.value else ""
        yield r"\item " + text(f"{cell_words(finding)}: printed {finding.claim.text}{found}.")
    yield r"\end{itemize}"


def _erratum(group: digest.Discrepancy) -> Iterator[str]:
    finding, claim = group.finding, group.finding.claim
    yield _field("Place", ", ".join(filter(None, [*map(text, sources.places(claim)), _code(claim.id)])))
    yield _field("Note", text(wording.note(finding)))
    yield _field("Quote", f"``{text(claim.quote)}''" if claim.quote else "")
    yield from _forms(finding)
    yield _field("Counterexample", _prose(wording.counterexample_text(finding), finding))
    if not (finding.counterexample and finding.correction):
        yield _field("Why", _prose(wording.further_reason(finding), finding))
    yield _field("Scope", text(finding.scope))
    yield _field(
        "Basis", f"{finding.basis.capitalize()}: {wording.BASES[finding.basis]}." if finding.basis else ""
    )
    for inheritor in group.affected:
        place = ", ".join(filter(None, [inheritor.claim.location, inheritor.id]))
        yield _field(
            "Also affects", text(f"{inheritor.claim.title} ({place})." if inheritor.claim.title else place)
        )


def _forms(finding: Finding) -> Iterator[str]:
    claim, correction = finding.claim, finding.correction
    if claim.printed:
        yield _field("Printed", text(claim.printed))
        yield _field("Found", text(wording.rounded(finding.value)))
        return
    if correction is None or correction.kind == "range":
        latex = typeset.formula_latex(claim.text)
        yield _field(
            wording.text_label(claim),
            _formula(latex and typeset.equated(claim.formula and claim.quantity, latex), claim.text),
        )
    if correction is not None:
        forms = typeset.correction_latex(finding) or (None, None)
        plain = correction.before, correction.after
        for label, form, source in zip(wording.correction_labels(correction), forms, plain, strict=True):
            yield _field(label, _formula(form, source))
        if repair := sources.latex_repair(finding):
            yield _field("Corrected LaTeX", _code(repair.after))
        if correction.kind != "range":
            yield _field("Change", _prose(wording.correction_text(correction), finding))


def _formula(latex: str | None, plain: str) -> str:
    return rf"\formula{{{latex}}}" if latex and len(latex) <= _LONGEST_TYPESET else text(plain)


def _prose(sentence: str, finding: Finding) -> str:
    runs = prose.pieces(escape.line(sentence), finding)
    return "".join(f"${latex}$" if latex else _spaced(plain) for plain, latex in runs)


def _spaced(words: str) -> str:
    """Escaped, with the spaces at its ends kept."""
    return " " * words.startswith(" ") + text(words) + " " * words.endswith(" ")


def _code(source: str) -> str:
    """The braces keep the two hyphens of a flag apart."""
    return r"\texttt{" + text(source).replace("--", "-{}-") + "}"


def _field(label: str, body: str) -> str:
    return rf"\field{{{label}}}{body}" if body else ""
