"""Reading what is to be simulated: a scheme, its parameters, a potential and the starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.model.limits import MAX_DIMENSION
from kinverify.model.numbers import (
    NumberLike,
    VectorLike,
    read_number,
    read_positive,
    read_vector,
)
from kinverify.model.schemes import Scheme, SchemeLike, read_scheme
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.quadratics.hessians import MatrixLike, read_hessian
from kinverify.numeric.simulation.engine.programs import Program
from kinverify.numeric.simulation.potentials.formula_forces import read_formula
from kinverify.numeric.simulation.potentials.kinds import (
    Potential,
    PythonPotential,
    Quadratic,
    UserFunction,
    read_quadratic,
    to_floats,
)

# The friction and the step lie between the reciprocal of this and this.
PARAMETER_RANGE = 10**20
# The square of a gap must not underflow.
SMALLEST_GAP = 1e-120


@dataclass(frozen=True, eq=False)
class Dynamics:
    """States are arrays (..., part, d). A quadratic potential is simulated in its modes."""

    program: Program
    potential: Potential
    dimension: int

    @property
    def basis(self) -> Floats | None:
        return self.potential.basis if isinstance(self.potential, Quadratic) else None

    @property
    def is_linear(self) -> bool:
        return isinstance(self.potential, Quadratic) and not self.program.scheme.metropolis

    def to_modes(self, vectors: Floats) -> Floats:
        return vectors if self.basis is None else vectors @ self.basis

    def from_modes(self, vectors: Floats) -> Floats:
        return vectors if self.basis is None else vectors @ self.basis.T

    def split(self, vectors: Floats) -> Floats:
        """From the user's rows, positions then velocities, to (..., part, d), with no memory."""
        states = np.zeros((*vectors.shape[:-1], self.program.size, self.dimension))
        states[..., : self.program.visible, :] = vectors.reshape(
            *vectors.shape[:-1], self.program.visible, self.dimension
        )
        return states

    def columns(self, states: Floats) -> Floats:
        """From (..., part, d, pairs) in modes to the user's coordinates, (..., row, pairs)."""
        states = states[..., : self.program.visible, :, :]
        states = states if self.basis is None else self.basis @ states
        return states.reshape(*states.shape[:-3], -1, states.shape[-1])


def read_problem(
    *,
    scheme: SchemeLike,
    gamma: NumberLike | None,
    h: NumberLike,
    alpha: NumberLike | None,
    hessian: MatrixLike | None,
    potential: str | None,
    gradient: UserFunction | None,
    energy: UserFunction | None,
    vectorized: bool,
    start: VectorLike | None,
    gap: VectorLike | None,
) -> tuple[Dynamics, Floats, Floats]:
    """The problem, the first chain's start and the gap; the last two (part, d), in modes."""
    method = read_scheme(scheme)
    has_friction = "gamma" in method.parameters
    if has_friction and gamma is None:
        raise InputError(f"is needed for {method}", "gamma")
    friction = Fraction(0) if gamma is None else _read_parameter(gamma, "gamma")
    step = _read_parameter(h, "h")
    direction = gap.strip().lower() if isinstance(gap, str) else None
    is_named = direction in ("fast", "slow")
    given = {"gap": None if is_named else gap, "start": start}
    vectors = {name: _read_state(v, name, method) for name, v in given.items() if v is not None}
    sizes = [len(vector) for vector in vectors.values()]
    if len(set(sizes)) > 1:
        raise InputError(f"has {sizes[0]} numbers, but the start has {sizes[1]}", "gap")
    parts = len(method.visible)
    dimension = sizes[0] // parts if sizes else 1

    field = _read_potential(
        method, dimension, alpha, hessian, potential, gradient, energy, vectorized
    )
    curvatures = field.curvatures if isinstance(field, Quadratic) else None
    program = Program(method, friction if has_friction else Fraction(0), step, curvatures)
    with np.errstate(all="ignore"):
        if not all(np.isfinite(move.weights).all() for move in program.moves):
            raise InputError("is so large that one step overflows", "h")
    problem = Dynamics(program, field, dimension)
    zero = np.zeros(parts * dimension)
    first, offset = (
        problem.to_modes(problem.split(vectors.get(name, zero))) for name in ("start", "gap")
    )
    return problem, first, _eigenvector(problem, direction == "fast") if is_named else offset


def _read_parameter(value: NumberLike, option: str) -> Fraction:
    number = read_positive(value, option)
    if not Fraction(1, PARAMETER_RANGE) <= number <= PARAMETER_RANGE:
        raise InputError(
            f"must lie between {1 / PARAMETER_RANGE:g} and {PARAMETER_RANGE:g} for a simulation, "
            f"got {quoted(value)}",
            option,
        )
    return number


def _read_state(value: VectorLike, option: str, scheme: Scheme) -> Floats:
    numbers = read_vector(value, option)
    parts = len(scheme.visible)
    if len(numbers) % parts or not numbers:
        layout = "positions, then as many velocities" if parts == 2 else "positions"
        raise InputError(f"must list the {layout}; got {len(numbers)} number(s)", option)
    if len(numbers) > parts * MAX_DIMENSION:
        raise InputError(f"is past the limit of {MAX_DIMENSION:,} dimensions", option)
    vector = to_floats(numbers, option)
    if option == "gap" and any(numbers) and np.abs(vector).max() < SMALLEST_GAP:
        raise InputError(f"is below the limit of {SMALLEST_GAP:g} for a simulation", option)
    return vector


def _read_potential(
    scheme: Scheme,
    dimension: int,
    alpha: NumberLike | None,
    hessian: MatrixLike | None,
    potential: str | None,
    gradient: UserFunction | None,
    energy: UserFunction | None,
    vectorized: bool,
) -> Potential:
    choices = {"alpha": alpha, "hessian": hessian, "potential": potential, "gradient": gradient}
    named = [name for name, value in choices.items() if value is not None]
    if len(named) > 1:
        raise InputError(f"and {named[1]} both give the potential; use one", named[0])
    if energy is not None and gradient is None:
        raise InputError("goes with a Python gradient", "energy")
    if not named and scheme.uses_force:
        raise InputError("is needed, or else a hessian, a potential or a gradient", "alpha")
    if hessian is not None:
        matrix = read_hessian(hessian)
        if matrix.dimension != dimension:
            raise InputError(
                f"has {matrix.dimension} row(s), but the state has {dimension} position(s)",
                "hessian",
            )
        return read_quadratic(matrix, dimension, "hessian")
    if potential is None and gradient is None:
        curvature = read_number(0 if alpha is None else alpha, "alpha")
        return Quadratic(to_floats([curvature], "alpha"), None)
    if gradient is None:
        if callable(potential):
            raise InputError("must be a formula; give a function as gradient", "potential")
        return read_formula(str(potential), dimension, with_energy=scheme.metropolis)
    if scheme.metropolis and energy is None:
        raise InputError(f"is needed beside the gradient: {scheme} tests U itself", "energy")
    functions: Iterable[tuple[str, object]] = ("gradient", gradient), ("energy", energy or gradient)
    for option, function in functions:
        if not callable(function):
            raise InputError(f"must be a function of x, got {quoted(function)}", option)
    return PythonPotential(gradient, energy, bool(vectorized))


def _eigenvector(problem: Dynamics, fast: bool) -> Floats:
    """The scheme's own eigenvector (1, v), to rounding."""
    if not (isinstance(problem.potential, Quadratic) and problem.dimension == 1):
        raise InputError("can be 'fast' or 'slow' only for a quadratic in one dimension", "gap")
    parts = problem.program.visible
    values, vectors = np.linalg.eig(problem.program.whole_step[0, :parts, :parts])
    chosen = vectors[:, np.argsort(np.abs(values))[0 if fast else -1]]
    if values.imag.any() or parts == 1 or chosen[0] == 0:
        raise InputError("cannot be 'fast' or 'slow': there is no real eigenvector (1, v)", "gap")
    return problem.split(chosen.real / chosen[0].real)
