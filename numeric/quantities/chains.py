"""A scheme on one quadratic potential: the kernels and laws that every quantity is a formula of."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Any, Generic, TypeAlias, TypeVar

from kinverify.model.arithmetic import ABSENT, Real
from kinverify.model.schemes import Scheme
from kinverify.numeric import laws
from kinverify.numeric.arithmetic.matrices import Matrix, Vector
from kinverify.numeric.arithmetic.rounded import Rigorous, Step
from kinverify.numeric.gaussians import Departure, gibbs_law
from kinverify.numeric.horizons import Horizon, step_horizons

# The value of one of a quantity's `needs`. A quantity that needs the start also reads
# `x0_deviation`, `v0_deviation` and `dimension`.
Reader: TypeAlias = Callable[[str], Real | Fraction]


Part = TypeVar("Part")


class once(Generic[Part]):
    """`cached_property` without the lock that all instances share before Python 3.12.

    One chain's input may be another's quantity, so two threads could wait for each other's lock.
    """

    def __init__(self, compute: Callable[[Any], Part]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: object, kind: type | None = None) -> Part:
        if owner is None:
            return self  # type: ignore[return-value]
        part = vars(owner)[self.compute.__name__] = self.compute(owner)
        return part


class LinearChain(ABC, Generic[Real]):
    """It reads each input, and computes each part, once and on demand."""

    def __init__(self, scheme: Scheme, arithmetic: Rigorous[Real], read: Reader[Real]) -> None:
        self.scheme, self.arithmetic, self.read = scheme, arithmetic, read

    @abstractmethod
    def repeated(self, nothing: Step, first: Step, later: Step) -> Step:
        """`first` and then n - 1 of `later`; or for n = 0, `nothing`."""

    @abstractmethod
    def one_shot_energy(self) -> Real:
        """1 / Theta_n."""

    def input(self, name: str) -> Real:
        return self.arithmetic.lift(self.read(name))

    def positive(self, name: str, otherwise: str | None = None) -> Real:
        value = self.input(name)
        return self.arithmetic.where_positive(
            value, [value], otherwise or f"`{name}` is not positive"
        )

    def never_negative(self, name: str) -> Real:
        """By way of the root, so that a negative value is undefined."""
        return self.arithmetic.square(self.arithmetic.function("sqrt", self.input(name)))

    def parameters(self) -> tuple[Real, Real, Real]:
        """gamma, h and alpha, each 0 if the scheme has no use for it."""
        taken, zero = self.scheme.parameters, self.arithmetic.number(0)
        gamma = self.positive("gamma") if "gamma" in taken else zero
        return gamma, self.positive("h"), self.input("alpha") if "alpha" in taken else zero

    def vector(self, pattern: str) -> Vector[Real]:
        """The inputs for the scheme's coordinates, such as dx and dv for "d{}"."""
        return tuple(self.input(pattern.format(name)) for name in self.scheme.visible)

    def sharpened(self, formula: "Callable[[LinearChain[Any]], Any]") -> Real:
        """A formula of this chain, as exactly 0 where the arithmetic can show that."""
        return self.arithmetic.lift(formula(self))

    @once
    def steps(self) -> tuple[Horizon[Real], Horizon[Real]]:
        """The first step, and each later one."""
        return step_horizons(self.scheme, *self.parameters(), self.arithmetic)

    @property
    def nothing(self) -> Horizon[Real]:
        return Horizon.spreading(Matrix.diagonal([ABSENT] * len(self.scheme.visible)))

    @once
    def whole(self) -> Horizon[Real]:
        """n steps."""
        return self.repeated(self.nothing, *self.steps)

    @once
    def motion(self) -> Matrix[Real]:
        """A^n. Alone it is a small part of the work of `whole`."""
        if "whole" in vars(self):
            return self.whole.transition
        step = self.steps[1].transition
        return self.repeated(self.nothing.transition, step, step)

    def energy_over(self, whole: Horizon[Real], *, worst_gap: bool) -> Real:
        """Of the gap, or the greatest for a gap of norm 1."""
        arithmetic, form = self.arithmetic, whole.numerator
        if worst_gap:
            top = laws.largest_eigenvalue(form, arithmetic)
        else:
            gap = self.vector("d{}")
            top = form.xx * arithmetic.square(gap[0])
            if form.size == 2:
                top = top + form.vv * arithmetic.square(gap[1]) + 2 * form.xv * gap[0] * gap[1]
        return arithmetic.nonnegative(arithmetic.lift(top)) * (
            1 / arithmetic.lift(whole.determinant)
        )

    def find_energy(self, *, worst_gap: bool) -> Real:
        return self.energy_over(self.whole, worst_gap=worst_gap)

    @once
    def energy(self) -> Real:
        return self.find_energy(worst_gap=False)

    def probability(self, tv: Real, inputs: Callable[[], Iterable[Real]]) -> Real:
        """Over a box, a TV that is unknown still lies in [0, 1] wherever its inputs exist."""
        return tv

    def tv_of(self, energy: Real) -> Real:
        tv = laws.tv_from_energy(energy, self.arithmetic)
        return self.probability(tv, lambda: self.vector("d{}"))

    def one_shot_sums(self) -> Iterator[Real]:
        """Theta_1, Theta_2, ... of a scheme with a velocity, term by term."""
        step, lift, square = self.steps[0], self.arithmetic.lift, self.arithmetic.square
        gaps, leap, reach = [self.vector("d{}")], step.transition, 1
        determinant, spread = lift(step.determinant), lift(step.gramian.vv)
        # A step's energy as two squares: of the velocity, and of the position given the velocity.
        weight_v, weight_x, lead = 1 / spread, spread / determinant, step.gramian.xv / spread
        theta = lift(0)
        for k in count(1):
            # Enclosures widen over many single steps, and stay narrow under repeated squaring.
            if k == 2 * reach:
                leap, reach = leap @ leap, k
            x, v = map(lift, leap.apply(*gaps[k - reach]))
            gaps.append((x, v))
            theta = theta + 1 / (weight_v * square(v) + weight_x * square(x - lead * v))
            yield theta

    def one_shot(self) -> Real:
        return self.tv_of(self.one_shot_energy())

    def spectral_radius(self) -> Real:
        arithmetic = self.arithmetic
        if self.scheme.flows:
            return laws.spectral_radius(self.steps[1].transition, arithmetic, self.steps[1].volume)
        gamma, h, alpha = self.parameters()
        if_real = -2 * alpha / (gamma + arithmetic.root(gamma * gamma - 4 * alpha))
        return arithmetic.exp(h * arithmetic.function("max", -gamma / 2, if_real))

    def moved(self, pattern: str) -> Vector[Real]:
        """A^n times `vector(pattern)`."""
        return tuple(map(self.arithmetic.lift, self.motion.apply(*self.vector(pattern))))

    @once
    def target(self) -> Matrix[Real]:
        """The covariance of the Gibbs measure."""
        alpha = self.positive("alpha", "there is no target unless `alpha > 0`")
        return gibbs_law(alpha, len(self.scheme.visible)).covariance

    @once
    def stability_margins(self) -> tuple[Real, ...]:
        return laws.stability_margins(self.steps[1].transition, self.steps[1].volume)

    @once
    def stationary(self) -> Matrix[Real]:
        if not self.scheme.flows:
            parameters = self.parameters()
            alpha = self.arithmetic.where_positive(parameters[2], parameters, laws.UNSTABLE)
            # By a zero of the arithmetic, every entry is undefined wherever alpha is.
            zero = alpha * self.arithmetic.number(0)
            return Matrix(1 / alpha, zero, zero, zero + 1)
        step = self.steps[1]
        # A step that is exactly on the edge of stability has a margin of exactly 0.
        places = range(step.transition.size + 1)
        margins = [self.sharpened(partial(_stability_margin, place)) for place in places]
        return laws.stable_covariance(step.kernel, margins, self.arithmetic, step.volume)

    @once
    def start_covariance(self) -> Matrix[Real]:
        variances = []
        for name in self.scheme.visible:
            deviation = self.read(f"{name}0_deviation")
            if isinstance(deviation, Fraction) and deviation == 0:
                variances.append(ABSENT)
            else:
                variances.append(self.arithmetic.square(self.never_negative(f"{name}0_deviation")))
        return Matrix.diagonal(variances)

    @once
    def mean(self) -> Vector[Real]:
        """Of the law after n steps from the start."""
        return self.moved("{}0")

    @once
    def spread(self) -> Horizon[Real]:
        """Its Gramian is the covariance of that law."""
        return Horizon.spreading(self.start_covariance).then(self.whole)

    def departure(self, *, from_target: bool) -> Departure[Real]:
        """That law against the target, or against the chain's own stationary law."""
        arithmetic, covariance = self.arithmetic, self.spread.gramian
        reference = self.target if from_target else self.stationary

        def excess(index: int) -> Real:
            def by_decay() -> Real:
                decayed = self.motion.carry(self.start_covariance - self.stationary)
                return decayed.entries[index] + (self.bias(index) if from_target else 0)

            plain = arithmetic.lift(covariance.entries[index] - reference.entries[index])
            return plain if self.scheme.memory else arithmetic.narrower(plain, by_decay)

        return Departure(
            arithmetic,
            self.mean,
            covariance,
            self.sharpened(lambda chain: chain.spread.determinant),
            reference,
            lambda: Matrix(*map(excess, range(len(covariance.entries)))),
        )

    def bias(self, index: int) -> Real | int:
        """An entry of the stationary covariance less the target's."""
        if not self.scheme.flows:
            return 0
        return self.sharpened(lambda chain: (chain.stationary - chain.target).entries[index])

    def kl(self, departure: Departure[Real]) -> Real:
        return self.input("dimension") * departure.kl()

    def tv(self, departure: Departure[Real]) -> Real:
        copies = self.input("dimension")
        inputs = *departure.shift, departure.determinant, departure.reference.xx, copies
        return self.probability(departure.tv_bounds(copies), lambda: inputs)


def _stability_margin(place: int, chain: LinearChain[Real]) -> Real:
    return chain.stability_margins[place]
