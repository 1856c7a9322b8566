"""Reading a manuscript of 100 pages, against importing SymPy: python benchmarks/manuscript.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

PAGES = 100
REPEATS = 5
ROOT = Path(__file__).parent.parent

PREAMBLE = r"""\documentclass{article}
\newcommand{\dist}{\Delta}\newcommand{\best}[1]{\mathbf{#1}}\newcommand{\half}[1]{\tfrac{#1}{2}}
\begin{document}
"""
# Eight of these, with three displays, fill a page of the article class.
PARAGRAPH = r"""The efficiency of a rule depends on the distance $\dist$ between the classes,
as \citet{efron} showed
for $\beta_1^* > 0$, and \emph{not} on the sample size. We compare it with that of linear discriminant
analysis, whose error is $\Phi(-\dist/2)$, and we give the details of the argument in Section~\ref{proofs},
where the reader will also find the conditions under which the limit exists. % check the wording

"""
DISPLAYS = r"""\begin{equation}\label{risk:N}
L=\Bigl(1-\frac{b\dist}{2}\Bigr)\Phi\bigl(-\half\dist\bigr)+b\,\phi\bigl(\half\dist\bigr)+N,
\end{equation}
\begin{align}
H&=\begin{pmatrix}N&0\\0&(1+(\dist/2-b)^2)b+(\dist/2-b)\phi(\dist/2)\end{pmatrix},\label{H:N}\\
G_{00}&=\Phi(-\dist/2)+Ne^{2b^2-b\dist}\,\Phi(\dist/2-b).\label{G:N}
\end{align}
"""
TABLE = r"""On page N it attains $76.2\%$.
\begin{table}\caption{Efficiency against LDA}\label{tab:N}\begin{tabular}{lccc}
$\dist$ & Boosting & SVM & Logistic \\ \hline
ROWS\end{tabular}\end{table}
"""
CLAIM = '[[claim]]\nid = "{0}"\nloss = "hinge"\nquantity = "{1}"\n{2}\n'
TIMED = "import time; {}; start = time.process_time(); {}; print(time.process_time() - start)"


def write(folder: Path) -> None:
    """Every display and table is claimed, and a number in the text of every fifth page."""
    rows = "".join(rf"{delta} & 0.971 & 0.872 & $\best{{0.995}}$ \\" + "\n" for delta in range(1, 7))
    paper, claims = PREAMBLE, "format_version = 2\n[notation]\nb = 'beta[1]'\n"
    for page in map(str, range(1, PAGES + 1)):
        paper += PARAGRAPH * 8 + DISPLAYS.replace("N", page)
        for name in ("risk", "H", "G"):
            pointer = f'equation = {{ file = "paper.tex", label = "{name}:{page}" }}'
            claims += CLAIM.format(f"{name}/{page}", name.replace("G", "G[0, 0]"), pointer)
        if int(page) % 5 == 0:
            paper += TABLE.replace("N", page).replace("ROWS", rows)
            pointer = f'sentence = {{ file = "paper.tex", after = "page {page} it attains" }}'
            claims += CLAIM.format(f"text/{page}", "are", pointer + "\nsetting = { delta = 2 }")
            claims += (
                f'[[table]]\nid = "t{page}"\nfile = "paper.tex"\nwhich = "tab:{page}"\nquantity = "are"\n'
            )
    (folder / "paper.tex").write_text(paper + r"\end{document}", "utf-8")
    (folder / "claims.toml").write_text(claims, "utf-8")


def seconds(setup: str, work: str) -> float:
    """Of processor time, in a new process."""
    command = [sys.executable, "-c", TIMED.format(setup, work)]
    return float(subprocess.run(command, cwd=ROOT, capture_output=True, check=True, text=True).stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write(folder := Path(name))
        jobs = {
            "import sympy": ("pass", "import sympy"),
            "read": (
                "from verify.claims.reader import read_claims",
                f"read_claims({str(folder / 'claims.toml')!r})",
            ),
        }
        runs = [[seconds(*job) for job in jobs.values()] for _ in range(REPEATS)]
        size = (folder / "paper.tex").stat().st_size
    sympy, reading = map(min, zip(*runs, strict=True))
    print(
        f"{PAGES} pages, {size:,} bytes: {reading:.2f} s, "
        f"against {sympy:.2f} s to import SymPy ({reading / sympy:.2f}x)"
    )


if __name__ == "__main__":
    main()
