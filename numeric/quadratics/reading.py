"""Reading a scheme, its parameters and a quadratic potential."""

from dataclasses import dataclass
from fractions import Fraction

from kinverify.model.errors import InputError
from kinverify.model.limits import MAX_DIMENSION
from kinverify.model.numbers import NumberLike, VectorLike, read_number, read_positive, read_vector
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.numeric.quadratics.hessians import Hessian, MatrixLike, read_hessian
from kinverify.numeric.quadratics.modes import Mode, split_into_modes


@dataclass(frozen=True)
class Chain:
    scheme: Scheme
    # 1 for a model without friction, which ignores it.
    gamma: Fraction
    h: Fraction


def read_chain(scheme: SchemeLike, gamma: NumberLike | None, h: NumberLike | None) -> Chain:
    linear = read_linear_scheme(scheme)
    if "gamma" in linear.parameters and gamma is None:
        raise InputError(f"is required for {linear}", "gamma")
    if "gamma" not in linear.parameters and gamma is not None:
        raise InputError(f"does not apply to {linear}, which has no friction", "gamma")
    if h is None:
        raise InputError("is required", "h")
    friction = Fraction(1) if gamma is None else read_positive(gamma, "gamma")
    return Chain(linear, friction, read_positive(h, "h"))


def read_modes(
    scheme: Scheme,
    alpha: NumberLike | None,
    hessian: MatrixLike | None,
    point: VectorLike,
    option: str,
) -> tuple[Mode, ...]:
    """The modes of the potential, each with its part of a point given as positions, velocities."""
    entries = read_vector(point, option)
    per_coordinate = len(scheme.visible)
    dimension = max(1, len(entries) // per_coordinate)
    if dimension > MAX_DIMENSION:
        raise InputError(f"is past the limit of {MAX_DIMENSION:,} dimensions", option)
    matrix = _read_potential(scheme, alpha, hessian, dimension)
    if len(entries) != per_coordinate * matrix.dimension:
        wanted = per_coordinate * matrix.dimension
        layout = "positions, then velocities" if per_coordinate > 1 else "positions only"
        raise InputError(f"must have {wanted} numbers ({layout}), got {len(entries)}", option)
    velocities = entries[matrix.dimension :] or (Fraction(0),) * matrix.dimension
    return split_into_modes(matrix, entries[: matrix.dimension], velocities)


def _read_potential(
    scheme: Scheme, alpha: NumberLike | None, hessian: MatrixLike | None, dimension: int
) -> Hessian:
    if alpha is not None and hessian is not None:
        raise InputError("cannot be given together with alpha", "hessian")
    force_free = "alpha" not in scheme.parameters
    if hessian is not None:
        matrix = read_hessian(hessian)
    elif alpha is not None or force_free:
        matrix = Hessian.isotropic(read_number(0 if alpha is None else alpha, "alpha"), dimension)
    else:
        raise InputError("is required, unless a hessian is given", "alpha")
    if force_free and matrix.entries:
        raise InputError(
            f"does not apply to {scheme}, which has no force",
            "alpha" if hessian is None else "hessian",
        )
    return matrix
