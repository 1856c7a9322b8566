"""Macros, conditionals and inputs."""

import pytest

from derivations.errors import Refusal
from verify.claims.latex.manuscript import Manuscript
from verify.claims.latex.text import as_text


@pytest.fixture
def manuscript(tmp_path):
    def opened(text, **others):
        for name, content in {"main": text, **others}.items():
            (tmp_path / f"{name}.tex").write_text(content, "utf-8")
        return Manuscript.at(tmp_path / "main.tex")

    return opened


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"\newcommand*{\f}[2][x]{#2#1}\f1\f[y]{23}", "1x23y"),
        (r"\def\f#1#2{#2#1}\f ab", "ba"),
        (r"\def\a{1}\let\b\a\edef\c{\a}\def\a{2}\a\b\c", "211"),
        (r"\def\a{1}{\def\a{2}\a}\a{\gdef\a{3}}\a", "213"),
        (r"\newcommand\a{1}\providecommand\a{2}\a\renewcommand\a{3}\a", "13"),
        (r"\let\old\pi\renewcommand\pi{2\old}\pi", "2π"),
        (r"\def\make#1{\def\f##1{#1##1}}\make a\f b", "ab"),
        (r"\DeclareMathOperator*{\tr}{tr}\tr", "tr"),
        (r"\newenvironment{x}[1]{<#1}{>}\begin{x}{a}b\end{x}", "<ab>"),
        (r"\iffalse a\iftrue b\else c\fi\else d\fi", "d"),
        (r"\newif\ifx@\ifx@ a\else b\fi\x@true\ifx@ c\else d\fi", "bc"),
        (r"\def\v{1}\ifnum\v=1 a\else b\fi\if0\v c\else d\fi", "ad"),
        (r"\newtoggle{t}\toggletrue{t}\iftoggle{t}{a}{b}", "a"),
        (r"\newif\ifa\unless\ifa a\else b\fi\unless\iftrue c\else d\fi", "ad"),
        (r"\def\a{1}\DeclareDocumentCommand{\a}{}{2}\ProvideDocumentCommand\a{}{3}\a", "2"),
        (r"\providecommand\pi{3}\providecommand\a{1}\pi\a", "π1"),
        (r"\def\a{1}\textbf{\def\a{2}\a}\a", "21"),
        ("a% b\n\\verb|c|\\begin{comment}d\\end{comment}e\\end{document}f", "ae"),
    ],
)
def test_what_is_typeset(manuscript, latex, shown):
    assert "".join(as_text(manuscript(latex).tokens).split()) == shown


@pytest.mark.parametrize(
    "before",
    [
        r"\documentclass{article}\AtBeginDocument{\def\v{1}}\def\v{2}\begin{document}",
        r"\def\v{1}\documentclass{article}\title{\v}\newcolumntype{v}{c}\begin{document}",
        r"\def\v{1} $a$$\def\v{2}a$ \(\def\v{3}a\) $$\def\v{4}a$$ \[\def\v{5}a\]",
        r"\def\v{1}\begin{tabular}{>{$}c<{$}c}\def\v{2} &",
        r"\def\v{2}\expandafter\def\csname v\endcsname{1}",
        r"\def\v{1}\section{A} Text {\def\v{2}}",
        r"\def\v{1}\unknown{\def\w{2}}\SI{\v}{m}",
    ],
)
def test_a_definition_lasts_as_long_as_in_tex(manuscript, before):
    equation = manuscript(before + r"$x = \v$").find(left="x")
    assert (equation.fault, equation.atoms[-1].text) == ("", "1")


def test_an_input_has_its_own_file_and_lines(manuscript):
    paper = manuscript(
        "\\input macros\n\\include{part}", macros=r"\def\d{\Delta}", part="\n\\[\n x = \\d \\]"
    )
    assert paper.find(left="x").place.endswith("part.tex:3")


@pytest.mark.parametrize(
    "latex",
    [
        r"\ifdefined\draft $x = 1$ \fi",
        r"\ifarxiv \def\v{1} \else \def\v{2} \fi $x = \v$",
        r"\ifx\a\b \newif\ifc \fi \ifc\else $x = 1$ \fi",
        r"\def\phi#1.{#1} $x = \phi(1)$",
        r"\def\v{1}\ifstrequal{a}{b}{}{\def\v{2}} $x = \v$",
        r"\def\v{1}\ifdef\v{\gdef\v{2}}{} $x = \v$",
        r"\AddToHook{begindocument}[a]{\def\v{2}}\def\v{1} $x = \v$",
        r"\@ifpackageloaded{a}{\let\phi\Phi}{} $x = \phi(1)$",
        r"\newif\ifc\IfFileExists{a}{\ctrue}{} \ifc\else $x = 1$ \fi",
        r"\def\v{1}\csdef{v}{2} $x = \v$",
        r"\def\v{1}\pgfmathsetmacro{\v}{2} $x = \v$",
        r"\def\v{1}\expandafter\def\expandafter\v\expandafter{\v0} $x = \v$",
        r"\documentclass{article}\def\v{1}\AppendDigit{\v}\begin{document} $x = \v$",
    ],
)
def test_what_only_tex_could_tell_is_in_doubt(manuscript, latex):
    assert "depends on" in manuscript(latex).find(left="x").fault


@pytest.mark.parametrize(
    ("latex", "message"),
    [
        (r"\def\a{\a}\a", "calls itself"),
        (r"\def\a{x\b}\def\b{\a\a}\a", "calls itself"),
        (r"\def\a#1{#1{#1#1#1#1}}\a\a", "past the limit"),
        (r"\input{main}", "inputs itself"),
        (r"\input{/paper}", "relative paths"),
        (r"\input{|ls}", "relative paths"),
        (r"\input{absent}", "main.tex:1: .*absent.tex: there is no such file"),
        pytest.param(r"\frac{" * 20_000, "never closed", id="fractions"),
        (r"\iffalse a", r"has no \\fi"),
    ],
)
def test_what_is_refused(manuscript, latex, message):
    with pytest.raises(Refusal, match=message):
        manuscript(latex)


def test_a_display_is_split_into_its_equations(manuscript):
    (display,) = manuscript(
        r"""\begin{align} a &= 1 \nonumber\\ &\quad + 2 & -b &= 3 \label{one}\\
        -c &= 4 \quad\text{and}\quad d = 5 \notag \end{align}"""
    ).displays
    found = [(each.left, each.labels, each.is_numbered) for each in display.equations]
    assert found == [("a", ("one",), True), ("-b", ("one",), True), ("-c", (), False), ("d", (), False)]
