"""Theorem 3.2 with its sharp constants, for all gamma, h and n, as a list of steps to check.

The coalescence map steers the gap along the force-free path of least energy. With y = gamma h/2 and
s = n y, that path is a formula in r = 2 k y - s, which runs from -s to s as k runs from 0 to n. Its
energy E, and its sum of squared positions X, are quadratic forms in the first gap. Each of their
four diagonal entries is bounded by a function of s alone.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.kernels import step_kernel
from kinverify.symbolic.algebra.inequalities.bounds import Bounds
from kinverify.symbolic.algebra.inequalities.terms import Terms
from kinverify.symbolic.algebra.ratios import Ratio

# The bound on `tv_slope_lipschitz` that the steps establish.
SLOPE = (
    "(sqrt(3/2)/(h*n) + 1/sqrt(2) + gamma/sqrt(8))/sqrt(gamma*h*n)"
    " + (1 + h*n/(1 + gamma*h*n))*L*h*sqrt(n/(1 - exp(-gamma*h)))/4"
)

_NAMES = {
    "D": "s - 2*y*tanh(s)/sinh(2*y)",
    "M": "tanh(s)/(2*sinh(y))",
    "G": "tanh(s)*(1 + 2*s)/(2*s)",
    "top": "cosh(s)/(cosh(s) + 1)",
}
# The paths from the gaps (h, 0) and (0, 1), with positions in units of h.
_FROM_X = "1/2 - (r - 2*y*sinh(r)/(sinh(2*y)*cosh(s)))/(2*D)", "y*(cosh(r)/cosh(s) - 1)/(D*cosh(y))"
_EVEN = "cosh(s)*(cosh(s) - cosh(r))/sinh(s)^2"
_ODD = "(s*sinh(r)/sinh(s) - r)/D"
_FROM_V = (
    f"M*({_EVEN} + {_ODD})/2",
    "M*(sinh(y)*(s*cosh(r)/(D*sinh(s)) - cosh(s)*sinh(r)/sinh(s)^2) - y/(D*cosh(y)))",
)
_E_XX = "y*tanh(y)/D"
_E_VV = f"1/(exp(4*s) - 1) + M^2*{_E_XX}"
_POSITIVE = ("y > 0", "s > 0", "h > 0")
# Once shown, this spares each identity the proof that its sides exist.
_WITH_D = (*_POSITIVE, "D > 0")


@dataclass(frozen=True)
class BridgeStep:
    """A sentence, and the claims between closed forms that it comes down to."""

    words: str
    claims: tuple[str, ...]
    assume: tuple[str, ...] = _POSITIVE
    # Names of its own, for the parts that its claims use many times.
    parts: tuple[tuple[str, str], ...] = ()

    @property
    def define(self) -> Mapping[str, str]:
        used = set(
            re.findall(r"\w+", " ".join((*self.claims, *self.assume, *dict(self.parts).values())))
        )
        return {name: one for name, one in _NAMES.items() if name in used} | dict(self.parts)


def _at(formula: str, r: str) -> str:
    return "(" + re.sub(r"\br\b", f"({r})", formula) + ")"


def _cancelling_forces(scheme: Scheme) -> BridgeStep:
    """Run one step on the gap, with free force gaps, and with the noises shifted against them."""
    terms = Terms()
    y, h, x, v, first, second = (terms.variable(name, Bounds()) for name in "yhxvfg")
    stages = scheme.stages(2 * y / h, h, terms)
    forces, shifts = iter((first, second)), iter((-h * first / 2, -terms.exp(-y) * h * second / 2))
    free, forced, claims = (x, v), (x, v), []
    for stage in stages:
        matrix = Matrix.from_rows(stage.matrix(0))
        if stage.uses_force:
            claims.append(f"{terms.text(forced[0])} == {terms.text(free[0])}")
        force = next(forces) if stage.uses_force else 0 * x
        shift = next(shifts) if stage.normals else 0 * x
        if stage.normals:
            claims.append(f"{terms.text(stage.var_v)} == 1 - exp(-2*y)")
        (a, b), (c, d), (e, f) = matrix.apply(*free), matrix.apply(*forced), stage.force_column()
        free, forced = (a, b), (c + force * e, d + force * f + shift)
    claims += [f"{terms.text(a)} == {terms.text(b)}" for a, b in zip(free, forced, strict=True)]
    return BridgeStep(
        "with `y = gamma*h/2`, a step's two noises have the variance `1 - exp(-2*y)`, and shifting "
        "them by `-h*f/2` and `-exp(-y)*h*g/2` cancels the gaps `f` and `g` between its forces, "
        "each of which is known before its noise is drawn",
        tuple(claims),
    )


def _least_energy(
    words: str, scheme: Scheme, path: tuple[str, str], gap: tuple[int, int], energy: str
) -> BridgeStep:
    """A path has least energy if its costate p obeys p_k = A' p_(k+1). The energy is -p_0 gap."""
    terms = Terms()
    y, h = (terms.variable(name, Bounds()) for name in "yh")
    kernel = step_kernel(scheme, 2 * y / h, h, terms.number(0), terms)

    parts: dict[str, str] = {}

    def named(*formulas: str) -> tuple[str, ...]:
        return tuple(parts.setdefault(one, f"part{len(parts)}") for one in formulas)

    def times(matrix: Matrix[Ratio], vector: tuple[str, ...]) -> tuple[str, ...]:
        products = (zip(map(terms.text, row), vector, strict=True) for row in matrix.rows)
        return named(*(" + ".join(f"({a})*{b}" for a, b in row) for row in products))

    def state(r: str) -> tuple[str, ...]:
        return named(f"h*{_at(path[0], r)}", _at(path[1], r))

    def costate(r: str) -> tuple[str, ...]:
        pairs = zip(state(f"{r} + 2*y"), times(kernel.transition, state(r)), strict=True)
        return times(kernel.covariance.inverse, tuple(f"({a} - {b})" for a, b in pairs))

    carried, first = (times(kernel.transition.transpose, costate(r)) for r in ("r", "-s"))
    claims = (
        *(f"{_at(part, '-s')} == {start}" for part, start in zip(path, gap, strict=True)),
        *(f"{_at(part, 's')} == 0" for part in path),
        *(f"{a} == {b}" for a, b in zip(costate("r - 2*y"), carried, strict=True)),
        f"-h*{gap[0]}*{first[0]} - {gap[1]}*{first[1]} == {energy}",
    )
    return BridgeStep(words, claims, _WITH_D, tuple((name, one) for one, name in parts.items()))


def bridge_steps(scheme: Scheme) -> Iterator[BridgeStep]:
    yield _cancelling_forces(scheme)
    yield BridgeStep(
        "such a shift `u` multiplies the density of the noise `z` by `exp(u*z - u^2/2)`, which has "
        "the mean 1. If the squared shifts never sum to more than `B`, one more noise can make up "
        "the rest, and the sum of `u*z` is then normal with the variance `B`. So "
        "`TV <= erf(sqrt(B/8)) <= sqrt(B/(2*pi))`, as `erf` is steepest at 0",
        ("exp(-(z - u)^2/2) == exp(u*z - u^2/2)*exp(-z^2/2)", "exp(-z^2) <= 1"),
        (),
    )
    yield BridgeStep(
        f"with `s = n*y`, `D = {_NAMES['D']}` is at least `s - tanh(s) > 0`, and "
        f"`M = {_NAMES['M']}` is at most `tanh(s)/(2*y)`",
        ("D >= s - tanh(s) > 0", "0 < M <= tanh(s)/(2*y)", "0 < tanh(y) <= y"),
    )
    yield _least_energy(
        f"at `r = 2*k*y - s`, the force-free path of least energy from the gap `(h, 0)` to 0 has "
        f"the position `h*({_FROM_X[0]})`, and its energy is `E_x = {_E_XX}`",
        scheme,
        _FROM_X,
        (1, 0),
        _E_XX,
    )
    yield _least_energy(
        f"from the gap `(0, 1)` the position is `h*M*(p + q)/2`, with the even part `p = {_EVEN}` "
        f"and the odd part `q = {_ODD}`, and the energy is `E_v = 1/(exp(4*s) - 1) + M^2*E_x`",
        scheme,
        _FROM_V,
        (0, 1),
        _E_VV,
    )
    yield BridgeStep(
        "`E_x <= y^2/(s - tanh(s)) <= (sqrt(6) + sqrt(2)*s)^2/(2*s*n^2)`",
        ("2*s^3/(s - tanh(s)) <= 6 + 6*s + 2*s^2", "6 + 6*s + 2*s^2 <= (sqrt(6) + sqrt(2)*s)^2"),
    )
    yield BridgeStep(
        "`E_v <= 1/(exp(4*s) - 1) + tanh(s)^2/(4*(s - tanh(s))) <= 1/s`",
        ("1/(exp(4*s) - 1) + tanh(s)^2/(4*(s - tanh(s))) <= 1/s",),
    )
    yield BridgeStep(
        "`1 <= cosh(r) <= cosh(s)` for `|r| <= s`",
        ("1 <= cosh(r)", "cosh(a + b) - cosh(a - b) == 2*sinh(a)*sinh(b)", "sinh(a) >= 0"),
        ("a >= 0",),
    )
    position = _FROM_X[0]
    yield BridgeStep(
        "let `X` sum, over the steps, the squared position before a step and `exp(-2*y)` times "
        "that after it. The first path falls from `h` to 0, and its positions at `r` and `-r` add "
        "up to `h`, so `X_x <= n*h^2`",
        (
            f"{_at(position, 'r - y')} - {_at(position, 'r + y')}"
            " == y*(1 - cosh(r)/(cosh(y)*cosh(s)))/D",
            f"{_at(position, 'r')} + {_at(position, '-r')} == 1",
        ),
        _WITH_D,
    )
    yield BridgeStep(
        f"`0 <= p <= {_NAMES['top']}`, and `|q| <= 6*|r|/(5*s)` since `sinh(r)/r` rises from 1",
        (
            f"{_at(_EVEN, '0')} == top",
            "s*cosh(s) - sinh(s) >= 0",
            "sinh(s) >= s",
            "1 - s/sinh(s) <= 6*(s - tanh(s))/(5*s)",
        ),
    )
    total = "(4*k*(k - 1)*(2*k - 1)/6 - 2*n*k*(k - 1) + (k - 1)*n^2)/n^2"
    yield BridgeStep(
        "the sum of `(r/s)^2` over `0 < k < n` is at most `n/3`",
        (
            f"{total.replace('k', '(k + 1)')} - {total} == (2*k/n - 1)^2",
            f"{total.replace('k', '1')} == 0",
            f"{total.replace('k', 'n')} <= n/3",
        ),
        ("n >= 1",),
    )
    yield BridgeStep(
        f"so `X_v <= n*h^2*M^2*(({_NAMES['top']})^2 + 12/25)/2 <= n*(h*n/(1 + 2*s))^2`",
        ("0 < G <= 5/4", "0 < G*top <= 11/10", "((11/10)^2 + (5/4)^2*(6/5)^2/3)/2 <= 1"),
    )
    yield BridgeStep(
        "along a path of energy `E`, in any dimension, the shifts have "
        "`sqrt(B) <= sqrt(E) + L*h*sqrt(X/(1 - exp(-2*y)))/2`. "
        "The root of a form's largest eigenvalue is at most the sum of the roots of its "
        "diagonal, which gives that bound on `tv_slope_lipschitz`, and "
        "`tv_slope <= sqrt(2/pi)*tv_slope_lipschitz`",
        (
            "(sqrt(6) + sqrt(2)*s)^2/(2*s*n^2)/(2*h)^2"
            " == (sqrt(3/2)/(h*n) + 2*s/(h*n*sqrt(8)))^2/(2*s)",
            "1/s/2^2 == (1/sqrt(2))^2/(2*s)",
        ),
        ("s > 0", "h > 0", "n >= 1"),
    )
