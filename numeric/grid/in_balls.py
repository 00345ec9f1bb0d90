"""The energy at many points in balls, for a fraction of the cost of each point alone."""

import operator
from collections.abc import Callable, Sequence

from flint import arb, ctx

from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.tracing import Tape
from kinverify.numeric.exact.eigenframes import Shape
from kinverify.numeric.grid.tapes import TracedMode, tapes_of

_UNKNOWN = arb("nan")
_OPERATIONS: dict[str, Callable[..., arb]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    **{name: getattr(arb, name) for name in ("exp", "atan", "sin", "cos")},
    **{name: getattr(BALLS, name) for name in ("root", "nth_power", "by_sign", "between")},
    "narrower": lambda value, other: BALLS.narrower(value, lambda: other),
    "where_positive": lambda value, condition: value if condition > 0 else _UNKNOWN,
    "power_of_two_above": lambda size: BALLS.shortened(size, size, 0)[1] + 0 * size,
}


def _play(tape: Tape, inputs: Sequence[list[arb]]) -> list[arb]:
    """The first output. A value that all points share is held, and computed, once."""
    constants = [[BALLS.number(mid) + arb(0, BALLS.number(rad))] for mid, rad in tape.constants]
    registers = dict(enumerate([*inputs, *constants]))
    for name, target, operands in tape.instructions:
        columns = [registers[place] for place in operands]
        count = max(map(len, columns))
        columns = [column * count if len(column) == 1 else column for column in columns]
        registers[target] = list(map(_OPERATIONS[name], *columns))
    return registers[tape.outputs[0]]


def energies_in_balls(scheme: Scheme, inputs: Sequence[list[arb]], count: int) -> list[arb]:
    """`inputs` are gamma, h, alpha, dx, dv and n, each with one ball or `count` of them.

    A degenerate case, such as a double eigenvalue or a singular Gramian, gives a wide ball or NaN.
    """
    tape, energies = tapes_of(scheme, ctx.prec), [_UNKNOWN] * count
    shapes = list(map(Shape.of, _play(tape(TracedMode.discriminant), inputs)))
    for shape in set(shapes) - {Shape.UNKNOWN}:
        rows = [row for row in range(count) if shapes[row % len(shapes)] is shape]
        chosen = [[column[row] for row in rows] if len(column) > 1 else column for column in inputs]
        found = _play(tape(TracedMode.energy, shape), chosen)
        for place, row in enumerate(rows):
            energies[row] = found[place % len(found)]
    return energies
