"""What symbols usually stand for in this field. A draft proposes these; no formula is read by them."""

import re

_QUANTITIES = {"L": "risk", "S": "S", "H": "H", "G": "G", "V": "V", "ARE": "are", r"\beta^*": "beta"}
_QUANTITIES |= {r"\Sigma_{\beta}": "V"}
_OTHERS = {r"\pi_+": "prior", r"\pi_-": "1 - prior", r"\mu_+": "mu_pos", r"\mu_-": "mu_neg", "p": "p"}
_OTHERS |= {"e_1": "e1", "I_p": "eye(p)", r"\lambda": "ridge", r"\dots": "p + 1"}
_AT_THE_OPTIMUM = re.compile(r"\((?:\\beta|\\underline\{\\beta\})\^\*\)")
# Indices from 0 can be told only where one of them is 0.
_ENTRY = re.compile(r"([HGV])_\{(0),?(\d)\}|([HGV])_\{(\d),?(0)\}|(S)_(0)|\\(beta)_(\d)\^\*")


def usual_quantity(left: str) -> str:
    """The quantity that a left side shows, such as G[0, 0] for G_{00}; nothing, if it shows none."""
    left = _AT_THE_OPTIMUM.sub("", left)
    if entry := _ENTRY.fullmatch(left):
        name, *indices = filter(None, entry.groups())
        return f"{name}[{', '.join(indices)}]"
    if left == "H^{-1}GH^{-1}":
        return "V"
    return "are" if left.startswith("ARE_") else _QUANTITIES.get(left, "")


def usual_meaning(symbol: str) -> str:
    return _OTHERS.get(symbol) or usual_quantity(symbol)
