"""A linear chain at one point: in balls, with its degenerate cases settled in exact numbers."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import arb, ctx, fmpq_poly

from kinverify.model.arithmetic import Real
from kinverify.model.flows import Rows
from kinverify.model.limits import MAX_STEPS
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.ball_functions import is_infinite
from kinverify.numeric.arithmetic.balls import BALLS, is_accurate
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision
from kinverify.numeric.arithmetic.exact_numbers import ExactNumber, ExactNumbers, NotExact
from kinverify.numeric.arithmetic.matrices import Matrix, Vector, dot
from kinverify.numeric.arithmetic.rounded import Step, UndefinedError, power
from kinverify.numeric.exact.exact_zeros import is_zero
from kinverify.numeric.exact.mode_kernels import GapMotion
from kinverify.numeric.gaussian_tv import Contrast, principal_axes
from kinverify.numeric.gaussians import Departure
from kinverify.numeric.one_shot.theta import theta
from kinverify.numeric.quantities.chains import LinearChain, Reader

# The exact kernel of more steps than this is not worth its cost.
_MOST_EXACT_STEPS = 16


class _ChainAtAPoint(LinearChain[Real]):
    @property
    def n(self) -> int:
        n = self.read("n")
        if not isinstance(n, Fraction):
            raise NeedsPrecision
        if not (0 <= n <= MAX_STEPS and n.denominator == 1):
            raise UndefinedError(f"`n` is not a whole number from 0 to {MAX_STEPS:.0e}")
        return int(n)

    def repeated(self, nothing: Step, first: Step, later: Step) -> Step:
        n = self.n
        if n < 2:
            return first if n else nothing
        return power(later, n) if first is later else first.then(power(later, n - 1))

    def gaps(self, pattern: str | None) -> Rows[Real]:
        """`vector(pattern)`, or else a unit gap along each coordinate."""
        units = Matrix.identity(len(self.scheme.visible)).scaled(self.arithmetic.number(1))
        return (self.vector(pattern),) if pattern else units.rows


class ExactChain(_ChainAtAPoint[ExactNumber]):
    """An energy that cannot be had exactly becomes a symbol, so identities in it still show."""

    def __init__(
        self,
        scheme: Scheme,
        numbers: ExactNumbers,
        read: Reader[ExactNumber],
        in_balls: LinearChain[arb],
    ) -> None:
        super().__init__(scheme, numbers, read)
        self.numbers, self.in_balls = numbers, in_balls

    @property
    def n(self) -> int:
        n = self.input("n").fraction
        if n is None or n > _MOST_EXACT_STEPS:
            raise NotExact
        return int(n)

    def find_energy(self, *, worst_gap: bool) -> ExactNumber:
        try:
            return super().find_energy(worst_gap=worst_gap)
        except NotExact:
            gap = () if worst_gap else self.vector("d{}")
            return self._symbol("energy", gap, self.in_balls.find_energy(worst_gap=worst_gap))

    def one_shot_energy(self) -> ExactNumber:
        if len(self.scheme.visible) == 1 or self.input("n").fraction == 1:
            return self.energy
        return self._symbol("one-shot", self.vector("d{}"), self.in_balls.one_shot_energy())

    def _symbol(self, name: str, gap: tuple[ExactNumber, ...], ball: arb) -> ExactNumber:
        if not ball.is_finite():
            raise NotExact
        inputs = repr((self.parameters(), self.input("n"), gap))
        return self.numbers.symbol((name, self.scheme, inputs), ball)


class BallChain(_ChainAtAPoint[arb]):
    """Works at the precision in force when it is made. Where that is too low, it gives wide balls
    or raises `NeedsPrecision`. `exactly` makes the same chain in exact numbers.
    """

    def __init__(
        self, scheme: Scheme, read: Reader[arb], exactly: Callable[[], ExactChain]
    ) -> None:
        super().__init__(scheme, BALLS, read)
        self._exactly = exactly

    @cached_property
    def exact(self) -> ExactChain:
        return self._exactly()

    def parameters(self) -> tuple[arb, arb, arb]:
        parameters = super().parameters()
        if not all(one.is_finite() for one in parameters):
            raise NeedsPrecision
        return parameters

    def input(self, name: str) -> arb:
        value = super().input(name)
        if is_infinite(value):
            raise UndefinedError(f"`{name}` is infinite")
        return value

    def sharpened(self, formula: Callable[[LinearChain[Any]], Any]) -> arb:
        value = super().sharpened(formula)
        return arb(0) if is_zero(value, lambda: formula(self.exact)) else value

    def _motion(self, pattern: str | None) -> GapMotion:
        return GapMotion(self, lambda: self.gaps(pattern), lambda: self.exact.gaps(pattern))

    def moved(self, pattern: str) -> Vector[arb]:
        """Products would lose that an eigenvector is one, and its slow part would soon dominate."""
        plain = super().moved(pattern)
        if is_accurate(BALLS.norm(*plain)) or not self.n:
            return plain
        motion, vector = self._motion(pattern), self.vector(pattern)
        if motion.is_closed_after(self.n, None):
            return (arb(0),) * len(vector)
        if not motion.is_eigenvector(0):
            return plain
        factor = dot(vector, self.steps[0].transition.apply(*vector)) / dot(vector, vector)
        return tuple(factor**self.n * part for part in vector)

    def find_energy(self, *, worst_gap: bool) -> arb:
        """Where the plain formula cancels or is 0/0, by the eigenbasis and the exact zero tests."""
        if self.n == 0:
            length = arb(1) if worst_gap else BALLS.norm(*self.vector("d{}"))
            return arb.pos_inf() if length > 0 else length if length == 0 else arb("nan")
        plain = super().find_energy(worst_gap=worst_gap)
        if is_accurate(plain) and plain.is_finite():
            return plain
        try:
            motion = self._motion(None if worst_gap else "d{}")
            # With a singular Gramian a finite form has rank one, so its trace is its eigenvalue.
            if worst_gap and not motion.gramian_is_singular(self.n):
                return plain
            careful = motion.energy(self.n)
        except NeedsPrecision:
            return plain
        return careful if is_accurate(careful) else BALLS.narrower(plain, lambda: careful)

    def one_shot_energy(self) -> arb:
        kernel = self._motion("d{}")
        kernel.require_one_shot()
        if len(self.scheme.visible) == 1 or self.n < 2:
            # With one coordinate or one step, iterated one-shot is a maximal coupling.
            return self.energy
        motion = kernel.motion(self.n)
        return arb(0) if motion is None else 1 / theta([motion], self.n, ctx.prec // 2)

    def kl(self, departure: Departure[arb]) -> arb:
        return arb.pos_inf() if _is_singular(departure) else super().kl(departure)

    def tv(self, departure: Departure[arb]) -> arb:
        if _is_singular(departure):
            return arb(1)
        bounds, copies = super().tv(departure), self.input("dimension")
        if not bounds.is_finite() or 4 * bounds.rel_accuracy_bits() > ctx.prec:
            return bounds
        shift = tuple(copies.sqrt() * part for part in departure.shift)
        contrast = Contrast(principal_axes(departure.reference, departure.excess, [shift], copies))
        if not contrast.is_known_to(8):
            return bounds
        return BALLS.narrower(bounds, lambda: contrast.tv(ctx.prec // 4))


def ball_chain(
    scheme: Scheme,
    inputs: Mapping[str, Fraction | arb],
    alpha_is_root_of: fmpq_poly | None = None,
) -> BallChain:
    """An input that is given as a ball is any number in it, unless its polynomial is given too."""

    def exactly() -> ExactChain:
        numbers = ExactNumbers(is_limited=alpha_is_root_of is None)

        def read(name: str) -> ExactNumber | Fraction:
            value = inputs[name]
            if name == "alpha" and alpha_is_root_of is not None:
                return numbers.at_root(alpha_is_root_of, fmpq_poly([0, 1]))
            return numbers.symbol(name, value) if isinstance(value, arb) else value

        return ExactChain(scheme, numbers, read, chain)

    chain = BallChain(scheme, inputs.__getitem__, exactly)
    return chain


def _is_singular(departure: Departure[arb]) -> bool:
    """Whether the law has no density, while the reference has one."""
    is_defined = all(part.is_finite() for part in departure.shift)
    return bool(is_defined and departure.determinant == 0 and departure.reference.determinant > 0)
