"""How a scheme moves the gap between two synchronously coupled chains.

The noise cancels. The gap between two gradients is H times the gap in position, where H, the mean
of the Hessian along the segment, is symmetric with eigenvalues in the class's interval. Each new
evaluation of the force has its own H. Between two of them the gap moves by a matrix that is affine
in H, and so, in the eigenvectors of H, by the matrix of a quadratic for each coordinate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from kinverify.model.flows import Stage, diffusion_drift
from kinverify.model.formulas import Override
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.symbolic.algebra.inequalities.bounds import Bounds
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.terms import Terms
from kinverify.symbolic.algebra.ratios import Ratio
from kinverify.verify.bounds.evaluate.closed_forms import NoClosedFormError
from kinverify.verify.bounds.prove.norms import Form
from kinverify.verify.bounds.prove.translation import MAX_LETTERS, Translation
from kinverify.verify.catalogue.textbook import FUNDAMENTAL_THEOREM
from kinverify.verify.verdicts import Assumption


@dataclass(frozen=True)
class StageRun:
    """Some stages in a row."""

    stages: Sequence[Stage[Ratio]]
    letters: str
    state: tuple[str, ...]

    @property
    def evaluations(self) -> int:
        """How many different forces it uses. A force is used again until the position moves."""
        count, is_fresh = 0, False
        for stage in self.stages:
            count += stage.uses_force and not is_fresh
            is_fresh = (is_fresh or stage.uses_force) and not stage.moves_x
        return count

    def matrix(self, alpha: Ratio) -> Matrix[Ratio]:
        start = Matrix(*map(alpha.like, Matrix.identity(len(self.state)).entries))
        steps = (Matrix.from_rows(stage.matrix(alpha, self.state)) for stage in self.stages)
        return reduce(Matrix.then, steps, start)

    def change(self, alpha: Ratio) -> Matrix[Ratio]:
        return self.matrix(alpha) - Matrix.identity(len(self.state))

    def __getitem__(self, part: slice) -> "StageRun":
        return StageRun(self.stages[part], self.letters[part], self.state)

    def __add__(self, later: "StageRun") -> "StageRun":
        return StageRun([*self.stages, *later.stages], self.letters + later.letters, self.state)


@dataclass(frozen=True)
class Cut:
    """n steps are the opening, then the cycle n - 1 times, and then the closing."""

    opening: StageRun
    closing: StageRun

    @property
    def cycle(self) -> StageRun:
        return self.closing + self.opening


@dataclass(frozen=True)
class GapModel:
    """The scheme and the curvatures over which a quantity of the gap is a worst case."""

    terms: Terms
    gamma: Ratio
    h: Ratio
    # The diffusion has none.
    cuts: list[Cut]
    size: int
    ends: tuple[Ratio, Ratio]
    # If the Hessian is constant: a variable for any of its eigenvalues.
    constant_curvature: Ratio | None

    @property
    def is_quadratic(self) -> bool:
        return self.constant_curvature is not None

    @property
    def curvatures(self) -> list[Ratio]:
        return list(self.ends[: 1 + (self.ends[0] != self.ends[1])])

    @property
    def assumes(self) -> tuple[Assumption, ...]:
        return () if self.is_quadratic else (FUNDAMENTAL_THEOREM,)

    def forces(self, block: StageRun) -> int:
        """How many Hessians, each free of the others, the block involves."""
        return min(1, block.evaluations) if self.is_quadratic else block.evaluations

    def matrices(self, block: StageRun) -> list[Matrix[Ratio]]:
        """With one Hessian: those among which the largest norm is found, since a norm is convex."""
        if block.evaluations <= 1:
            return [block.matrix(alpha) for alpha in self.curvatures[: 1 + block.evaluations]]
        assert self.constant_curvature is not None
        return [block.matrix(self.constant_curvature)]

    def carried_back(self, block: StageRun, after: Form, *, closely: bool = False) -> list[Form]:
        """Forms of the gap before the block, such that any form above them all bounds `after`.

        With several forces, one form must lie above those of the later part. Their sum does. So
        does one that is exact for a gap in position, if the lower curvature is the worse for that.
        """
        if self.forces(block) <= 1:
            return [step.transpose.carry(after) for step in self.matrices(block)]
        place = max(k for k in range(len(block.stages)) if block[:k].evaluations == 1)
        low, *others = self.carried_back(block[place:], after, closely=closely)
        for high in others:
            excess = high - low
            if not closely or low.size == 1 or excess.xx.top.is_zero():
                low += high
                continue
            spread = self.ends[1] - self.ends[0]
            self.terms.require(-excess.xx / spread, ">")
            low += Matrix(0, 0, 0, excess.determinant / excess.xx)
            self.terms.require(excess.determinant / excess.xx, ">=")
        return self.carried_back(block[:place], low)

    def where(self, block: StageRun | None) -> str:
        if len(self.curvatures) == 1 or (block is not None and block.evaluations == 0):
            return ""
        low, high = map(self.terms.text, self.ends)
        if block is not None and self.forces(block) > 1:
            return f", for any {self.forces(block)} Hessians between `{low}` and `{high}` in turn"
        if block is not None and block.evaluations > 1:
            return f", at every curvature from `{low}` to `{high}`"
        return (
            f", at the curvatures `{low}` and `{high}`, which suffice since the gap moves by a "
            "matrix that is affine in the mean Hessian between the two chains"
        )


def gap_model(translation: Translation, domain: Domain, call: Override) -> GapModel:
    terms, potential, chain = (
        translation.terms,
        translation.problem.potential,
        translation.chain(call),
    )
    gamma, h, alpha = chain.parameters()
    is_a_radius = call.quantity == "spectral_radius"
    ends = alpha, alpha
    curvature: Ratio | None = alpha
    if potential is not None and "alpha" in chain.scheme.parameters:
        if "alpha" not in dict(call.settings):
            ends = translation.number(potential.low), translation.number(potential.high)
            curvature = None
            if potential.is_quadratic or is_a_radius:
                # The worst curvature need not be the one that the claim itself may speak of.
                curvature = terms.variable(potential.curvature, Bounds())
                domain.assume(curvature - ends[0], ">=")
                domain.assume(ends[1] - curvature, ">=")
        elif not is_a_radius:
            raise NoClosedFormError
    cuts = list(_cuts(chain.scheme, gamma, h, terms))
    return GapModel(terms, gamma, h, cuts, len(chain.scheme.visible), ends, curvature)


def _cuts(scheme: Scheme, gamma: Ratio, h: Ratio, terms: Terms) -> Iterator[Cut]:
    """Each cyclic shift of the scheme's word, and the word itself first."""
    if len(scheme.flows) > MAX_LETTERS:
        raise NoClosedFormError
    letters = "".join(flow.letter[0] for flow in scheme.flows)
    step = StageRun(scheme.stages(gamma, h, terms), letters, scheme.visible)
    for stage in step.stages:
        for entry in Matrix.from_rows(stage.matrix(h**0, step.state)).entries:
            terms.require(Ratio.of(h.like(entry).bottom), "!=")
    for place in range(len(letters), 0, -1):
        yield Cut(step[:place], step[place:])


def drift(gamma: Ratio, alpha: Ratio) -> Matrix[Ratio]:
    """The derivative of the diffusion's gap, as a matrix."""
    return Matrix(*map(alpha.like, Matrix.from_rows(diffusion_drift(gamma, alpha)).entries))
