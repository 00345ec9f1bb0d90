"""One step of a scheme under any force, in any arithmetic, for one coordinate."""

from collections.abc import Callable, Iterable

from kinverify.model.arithmetic import Arithmetic, Scalar
from kinverify.model.schemes import read_scheme


def step(
    scheme: str,
    gamma: Scalar,
    h: Scalar,
    arithmetic: Arithmetic,
    *,
    gradient: Callable[[Scalar], Scalar],
    state: tuple[Scalar, Scalar],
    noise: Iterable[Scalar],
) -> tuple[Scalar, Scalar]:
    """`gradient` is called once for each sub-flow that has a force, in their order."""
    x, v = state
    normals = iter(noise)
    for stage in read_scheme(scheme).stages(gamma, h, arithmetic):
        force = -gradient(x) if stage.uses_force else 0
        x, v = (
            x + stage.x_from_v * v + stage.x_from_force * force,
            stage.v_from_v * v + stage.v_from_force * force,
        )
        for to_x, to_v in stage.noise_columns(arithmetic):
            normal = next(normals)
            x, v = x + to_x * normal, v + to_v * normal
    return x, v


def in_turn(*values: Scalar) -> Callable[[Scalar], Scalar]:
    """A gradient that takes these values in turn. With free symbols, it stands for any force."""
    remaining = iter(values)
    return lambda x: next(remaining)
