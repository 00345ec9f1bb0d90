"""How a name or a number of the claim language is written in LaTeX's mathematics."""

import re

from kinverify.reports.latex.escaping import GREEK

# Longer runs of digits or letters are given places where a line may break.
_LONGEST_RUN = 32
_PIECE = 10

_NAMES = {
    "tv": r"\mathrm{TV}",
    "kl": r"\mathrm{KL}",
    "w2": "W_2",
    "w1": "W_1",
    "dx": r"\Delta x",
    "dv": r"\Delta v",
    "dz": r"\Delta z",
    "gap_norm": r"\lvert\Delta z\rvert",
    "energy": r"\mathcal{E}",
    "one_shot": r"\mathrm{P}_{\text{one-shot}}",
    "tv_slope": r"\mathrm{TV}_{\text{slope}}",
    "tv_slope_lipschitz": r"\mathrm{TV}_{\text{Lip}}",
    "spectral_radius": r"\rho(A)",
    "var_x": r"\mathrm{Var}(x)",
    "var_v": r"\mathrm{Var}(v)",
    "cov_xv": r"\mathrm{Cov}(x, v)",
    "w2_target": r"W_{2,\text{target}}",
    "kl_target": r"\mathrm{KL}_{\text{target}}",
    "not_met": r"\text{not met}",
    "inf": r"\infty",
    "eps": r"\varepsilon",
    "ell": r"\ell",
    "grad": r"\nabla",
}
_SUBSCRIPTS = {"plus": "+", "minus": "-", "pm": r"\pm", "mp": r"\mp", "star": "*"}
_DECORATIONS = ("tilde", "hat", "bar")


def name_latex(name: str) -> str:
    r"""
    >>> print(*map(name_latex, ["Theta_n", "lambda_minus", "z_tilde", "x0", "my_rate"]))
    \Theta_{n} \lambda_{-} \tilde{z} x_{0} \mathrm{my\_rate}
    """
    if name in _NAMES:
        return _NAMES[name]
    head, *parts = re.sub(r"^([A-Za-z]+)(\d+)(?=_|$)", r"\1_\2", name).split("_")
    if not _is_letter(head) or not all(parts) or len(name) > _LONGEST_RUN:
        return _upright(name)
    symbol = _letter(head)
    scripts = []
    for part in parts:
        if part in _DECORATIONS:
            symbol = rf"\{part}{{{symbol}}}"
        else:
            scripts.append(_SUBSCRIPTS.get(part) or (part if part.isdigit() else name_latex(part)))
    return symbol + (f"_{{{','.join(scripts)}}}" if scripts else "")


def is_symbol(name: str) -> bool:
    """Whether a word that stands alone is mathematics, and not English."""
    return (
        name in _NAMES.keys() - {"energy"} or _is_letter(name.rstrip("0123456789")) or "_" in name
    )


def _is_letter(name: str) -> bool:
    return name in GREEK or (len(name) == 1 and name.isalpha())


def number_latex(text: str) -> str:
    r"""A decimal with every digit that it was given.

    >>> print(number_latex("5.000e-10"), number_latex("1000000"))
    5.000\times10^{-10} 10^{6}
    """
    if round_number := re.fullmatch("([1-9])(0{5,})", text):
        text = f"{round_number[1]}e{len(round_number[2])}"
    digits, _, exponent = text.lower().replace("−", "-").partition("e")
    digits = r"\allowbreak ".join(_pieces(digits))
    if not exponent:
        return digits
    sign = "-" * exponent.startswith("-")
    exponent = sign + (exponent.lstrip("+-0") or "0")
    if len(exponent) > _LONGEST_RUN:
        return digits + r"\mathrm{e}" + r"\allowbreak ".join(_pieces(exponent))
    return ("" if digits == "1" else digits + r"\times") + f"10^{{{exponent}}}"


def visible_length(latex: str) -> float:
    """Roughly how many characters wide this is on one line."""
    shown = re.sub(
        r"\\(mathrm|text[a-z]*|ensuremath|allowbreak|hfil[a-z]*|penalty\d+|[Bb]ig+[lr]|,) ?",
        "",
        latex,
    )
    shown = re.sub(r"[{}_^$]", "", re.sub(r"\\([A-Za-z]+|.)", "x", shown)).strip()
    # Capitals and the letters m and w are half as wide again.
    return len(shown) + len(re.findall("[A-Zmw]", shown)) / 2


def _letter(name: str) -> str:
    return rf"\{name}" if name in GREEK else name


def _upright(name: str) -> str:
    pieces = (piece.replace("_", r"\_") for piece in _pieces(name))
    return r"\allowbreak ".join(rf"\mathrm{{{piece}}}" for piece in pieces)


def _pieces(run: str) -> list[str]:
    if len(run) <= _LONGEST_RUN:
        return [run]
    return [run[start : start + _PIECE] for start in range(0, len(run), _PIECE)]
