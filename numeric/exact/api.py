"""`kinverify.exact`: distances between two linear chains, with every digit confirmed."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from flint import ctx

from kinverify.model.errors import InputError, refuse
from kinverify.model.limits import MAX_DIGITS
from kinverify.model.numbers import NumberLike, VectorLike, read_choice, read_count, read_positive
from kinverify.model.schemes import SchemeLike
from kinverify.numeric.exact.mode_kernels import Speed
from kinverify.numeric.exact.pairs import ChainPair
from kinverify.numeric.exact.results import REPORTED, ExactResult, FoundEnergy, add_values
from kinverify.numeric.exact.time_varying import (
    BALL_MATRICES,
    MatrixArithmetic,
    load_varying_chain,
    read_varying_chain,
)
from kinverify.numeric.quadratics.hessians import MatrixLike
from kinverify.numeric.quadratics.reading import read_chain, read_modes
from kinverify.numeric.quantities.table import OF_THE_ENERGY

DEFAULT_DIGITS = 20


def exact(
    *,
    gap: VectorLike,
    scheme: SchemeLike | None = None,
    gamma: NumberLike | None = None,
    h: NumberLike | None = None,
    n: NumberLike | None = None,
    alpha: NumberLike | None = None,
    hessian: MatrixLike | None = None,
    transitions: Iterable[MatrixLike] | None = None,
    noises: Iterable[MatrixLike] | None = None,
    matrices: str | Path | Mapping[str, Any] | None = None,
    digits: NumberLike = DEFAULT_DIGITS,
    renyi: NumberLike = 2,
    with_one_shot: bool = True,
    arithmetic: str = "arb",
) -> ExactResult:
    """The TV, energy, divergences and one-shot probability of two chains started `gap` apart.

    The chains follow `scheme` (OBABO by default) on a quadratic potential, or else
    z_k = A_k z_(k-1) + B_k xi_k with the given `transitions` A_k and `noises` B_k. `matrices` gives
    both at once, as a JSON file or a mapping with those two keys. With `arithmetic="mpmath"` every
    value comes from mpmath's intervals, and Theorem 5.1 is summed term by term.

    >>> result = exact(gamma=1, h="0.1", n=50, alpha=1, gap="1,0", digits=8)
    >>> result.values["tv"].text, result.values["one_shot"].text
    ('0.046232008', '0.20114345')
    """
    result = ExactResult(
        read_count(digits, "digits", most=MAX_DIGITS),
        read_positive(renyi, "renyi"),
        read_choice(arithmetic, "arithmetic", ("arb", "mpmath")),
    )
    names = REPORTED if with_one_shot else OF_THE_ENERGY
    if transitions is None and noises is None and matrices is None:
        pair = read_pair(scheme, gamma, h, alpha, hessian, gap, result.arithmetic)
        return pair.evaluated(result, n, names)
    others = {"scheme": scheme, "gamma": gamma, "h": h, "n": n, "alpha": alpha}
    refuse(others | {"hessian": hessian}, "does not apply to a chain given by its matrices")
    if matrices is None:
        varying = read_varying_chain(transitions, noises, gap)
    else:
        refuse({"transitions": transitions, "noises": noises}, "cannot be given with matrices")
        varying = load_varying_chain(matrices, gap)
    energy, one_shot_energy = (
        partial(_of_matrices, method, result.arithmetic)
        for method in (varying.energy, varying.one_shot_energy)
    )
    return add_values(result, names, len(varying.steps), energy, one_shot_energy)


def _of_matrices(
    energy: Callable[[MatrixArithmetic[Any]], Any], arithmetic: str, accuracy: int
) -> FoundEnergy[Any]:
    matrices = BALL_MATRICES
    if arithmetic == "mpmath":
        from kinverify.numeric.exact.in_mpmath import interval_matrices

        matrices = interval_matrices(ctx.prec)
    return FoundEnergy(energy(matrices), matrices.numbers, matrices.ball_of)


def read_pair(
    scheme: SchemeLike | None,
    gamma: NumberLike | None,
    h: NumberLike | None,
    alpha: NumberLike | None,
    hessian: MatrixLike | None,
    gap: VectorLike,
    arithmetic: str = "arb",
) -> ChainPair:
    """Two chains that can be evaluated at many n, for little more than the cost of one."""
    chain, kind = read_chain("OBABO" if scheme is None else scheme, gamma, h), ChainPair
    if arithmetic == "mpmath":
        # Imported here, since the default arithmetic starts faster without mpmath.
        from kinverify.numeric.exact.in_mpmath import PairInMpmath

        kind = PairInMpmath
    is_word = isinstance(gap, str) and gap.strip().isalpha() and gap.isascii()
    if not is_word:
        modes = read_modes(chain.scheme, alpha, hessian, gap, "gap")
        return kind(chain, tuple(mode for mode in modes if mode.components))
    speed: Speed = "fast" if read_choice(str(gap), "gap", ("fast", "slow")) == "fast" else "slow"
    if hessian is not None or "v" not in chain.scheme.state:
        raise InputError(f"{speed} needs one position and one velocity, with alpha", "gap")
    return kind(chain, read_modes(chain.scheme, alpha, None, "1,0", "gap"), speed)
