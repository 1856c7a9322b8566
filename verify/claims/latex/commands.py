"""What LaTeX's commands are in a formula."""


def _commands(names: str) -> frozenset[str]:
    return frozenset(f"\\{name}" for name in names.split())


def _meaning(meanings: dict[str, str]) -> dict[str, str]:
    return {command: meaning for meaning, names in meanings.items() for command in _commands(names)}


SAME_AS = _meaning(
    {
        "*": "ast star", r"\cdot": "times cdotp", "/": "div slash", r"\prime": "prime",
        r"\top": "intercal", "=": "equiv coloneqq coloneq triangleq eqqcolon",
        r"\le": "leq leqslant leqq", r"\ge": "geq geqslant geqq", r"\ne": "neq", "<": "lt", ">": "gt",
        r"\{": "lbrace", r"\}": "rbrace", "[": "lbrack", "]": "rbrack", "(": "lparen", ")": "rparen",
        "|": "vert", r"\|": "Vert", r"\dots": "cdots ldots vdots ddots dotsc dotsb hdots",
        r"\Delta": "varDelta", r"\Sigma": "varSigma", r"\Phi": "varPhi", r"\pi": "uppi",
        r"\frac": "dfrac tfrac cfrac nicefrac sfrac", r"\hat": "widehat", r"\tilde": "widetilde",
        r"\bar": "overline", r"\\": "cr", r"\vee": "lor", r"\wedge": "land",
        r"\quad": "qquad hfill hfil eqno leqno",
    }
)  # fmt: skip
RELATIONS = {"=": "==", "<": "<", ">": ">", r"\le": "<=", r"\ge": ">=", r"\ne": "!="}
OTHER_RELATIONS = _commands(
    """approx sim simeq propto to rightarrow longrightarrow mapsto in ll gg asymp doteq notin ni cong approxeq
    gtrsim lesssim gtrapprox lessapprox ngeq nleq ngeqslant nleqslant ngtr nless gneq lneq gneqq lneqq ggg lll
    gtrless lessgtr eqslantgtr eqslantless succ prec succeq preceq nsim napprox uparrow downarrow nearrow
    searrow xrightarrow nrightarrow leftarrow gets subset subseteq"""
)
OPERATORS = ("+", "-", "*", r"\cdot", "/")
EXTREMES = {r"\vee": "Max", r"\wedge": "Min"}
SIGNS = OTHER_RELATIONS | _commands(
    r"""le ge ne cdot prime top dagger dots quad \ % vee wedge over pm mp sum prod lim sup inf partial nabla
    iint oint mid circ otimes odot forall not choose binom arg Rightarrow implies iff"""
)

OPENING = {
    "(": ")",
    "[": "]",
    r"\{": r"\}",
    r"\langle": r"\rangle",
    r"\lfloor": r"\rfloor",
    r"\lceil": r"\rceil",
}
BARS = ("|", r"\|")
SIDED_BARS = {r"\lvert": ("|", "l"), r"\rvert": ("|", "r"), r"\lVert": (r"\|", "l"), r"\rVert": (r"\|", "r")}
SIZES = {rf"\{size}{side}": side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")}
SIZES |= {r"\left": "l", r"\right": "r", r"\mleft": "l", r"\mright": "r", r"\middle": ""}

BOLD = _commands("mathbf boldsymbol bm pmb textbf bf boldmath mathbfit symbf")
UPRIGHT = _commands("mathrm mathsf mathit mathtt operatorname rm sf it tt sc")
TEXT = _commands("text textrm textit textsf textsc texttt textup textnormal textbf mbox hbox emph")
SWITCHES = _commands("bf boldmath rm sf it tt sc")
# These make another letter, not the same one in another font.
ACCENTS = _commands(
    "hat tilde bar underline vec dot ddot check breve mathcal mathscr mathfrak mathbb mathds mathbbm"
)
WRAPPERS = _commands("ensuremath boxed mathop mathord mathbin mathrel smash lefteqn mathclap mathnormal num")
WRAPPERS |= _commands("mathopen mathclose mathinner")
UNSEEN = {
    **dict.fromkeys(
        _commands(", ; : ! > displaystyle textstyle scriptstyle limits nolimits relax xspace"), ""
    ),
    **dict.fromkeys(_commands("thinspace enspace allowbreak nobreak strut mathstrut protect qedhere"), ""),
    **dict.fromkeys(("\\ ", "\\\n", "~", r"\par"), ""),
    **dict.fromkeys(_commands("phantom hphantom vphantom hspace vspace mspace"), "sm"),
    **dict.fromkeys(_commands("color textcolor"), "om"),
    **dict.fromkeys(_commands("negthinspace medspace thickspace scriptscriptstyle"), ""),
    r"\displaybreak": "o",
}

# The words that start a condition.
LIMITING = frozenset(
    ("if", "for", "when", "whenever", "as", "provided", "unless", "at", "under", "all", "only")
)

FUNCTION_WORDS = {name: name for name in ("exp", "log", "sinh", "cosh", "tanh", "erf", "erfc", "diag")}
FUNCTION_WORDS |= {"ln": "log", "max": "Max", "min": "Min", "arctan": "atan", "arsinh": "asinh"}
FUNCTION_WORDS |= {"arcsinh": "asinh", "tr": "trace", "Tr": "trace", "trace": "trace", "det": "det"}
FUNCTION_WORDS |= {"softplus": "softplus", "sigmoid": "sigmoid", "expit": "sigmoid"}

# LaTeX has these already, so \providecommand leaves them alone.
_KERNEL = """frac sqrt int infty exp log ln max min det sinh cosh tanh arctan ell alpha beta gamma delta
epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho varrho sigma varsigma tau
upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
PREDEFINED = SIGNS | SAME_AS.keys() | _commands(_KERNEL)

# An environment's arguments. The lines of these belong to the display around them.
LINES = {"aligned": "o", "split": "", "gathered": "o", "multlined": "o", "alignedat": "om"}
MATRICES = {"pmatrix": "", "bmatrix": "", "Bmatrix": "", "psmallmatrix": "", "bsmallmatrix": ""}
MATRICES |= {"matrix": "", "smallmatrix": "", "array": "om"}
CASES = ("cases", "dcases", "rcases")
