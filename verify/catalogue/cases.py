"""Points at which claims are tried, and their quantities in ball arithmetic.

A case holds the words of a command line, so it is at once a witness, the keywords of `exact` and
`simulate`, and the command that reproduces it.
"""

import shlex
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeAlias

from flint import arb

from kinverify.model.errors import InconclusiveError
from kinverify.model.formulas import FUNCTIONS, evaluate
from kinverify.model.numbers import read_number, read_vector
from kinverify.model.parsing import parse_formula
from kinverify.model.precision import working_precision
from kinverify.model.schemes import read_scheme
from kinverify.numeric.arithmetic.ball_functions import ball_function
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.confirmed import confirmed
from kinverify.numeric.kernels import Kernel, step_kernel

Case: TypeAlias = dict[str, Any]

# Where an exact step shows that no constant serves, the witness is a case that forces this one.
HUGE_CONSTANT = 10**9

_BITS = 512
_OPERATORS = ("+", "neg", "*", "/", "^")


def case(scheme: str = "OBABO", **words: object) -> Case:
    return {"scheme": scheme} | {name: str(value) for name, value in words.items()}


def command(name: str, point: Case) -> str:
    """
    >>> command("exact", case(gamma=1, gap="1,0"))
    'kinverify exact --scheme OBABO --gamma 1 --gap 1,0'
    """
    options = (word for option, value in point.items() for word in (f"--{option}", value))
    return shlex.join(["kinverify", name, *options])


def high_precision() -> AbstractContextManager[None]:
    manager: AbstractContextManager[None] = working_precision(_BITS)
    return manager


def parameter(point: Case, name: str) -> arb:
    """A parameter as a ball. One that the scheme lacks is 0."""
    return BALLS.number(read_number(point.get(name, 0), name))


def pair(point: Case, name: str) -> tuple[arb, ...]:
    return tuple(map(BALLS.number, read_vector(point[name], name)))


def kernel_at(point: Case) -> Kernel[arb]:
    gamma, h, alpha = (parameter(point, name) for name in ("gamma", "h", "alpha"))
    return step_kernel(read_scheme(point["scheme"]), gamma, h, alpha, BALLS)


def as_ball(formula: str, **names: arb) -> arb:
    """The value of a formula of a statement, so that what is printed is what is checked."""
    known = {"pi": arb.pi(), **names}
    tree = parse_formula(formula, "statement")
    operations = {name: partial(ball_function, name) for name in (*FUNCTIONS, *_OPERATORS)}
    return evaluate(tree, BALLS.number, known.__getitem__, operations)


def at_most(smaller: arb, larger: arb) -> bool | None:
    """Whether one ball is at most another; None if they overlap."""
    if smaller <= larger:
        return True
    return False if smaller > larger else None


def close(value: arb, wanted: arb, tolerance: float) -> bool | None:
    return at_most(abs(value - wanted), tolerance * abs(wanted))


def figure(value: arb | float, digits: int = 6) -> str:
    """A ball with every digit right, or a float."""

    if not isinstance(value, arb):
        return f"{value:#.{digits}g}".rstrip(".")
    if (result := confirmed(value, digits)) is None:
        raise InconclusiveError(f"ball arithmetic left fewer than {digits} digits of a figure")
    return str(result.text)
