"""Source code for a formula's force or energy, by SymPy.

It is printed from the parsed tree, whose names are all our own. No text of the user's reaches it.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import sympy
from sympy.codegen.cfunctions import expm1
from sympy.printing.pycode import PythonCodePrinter

from kinverify.model.errors import InputError
from kinverify.model.formulas import FUNCTIONS, evaluate
from kinverify.numeric.simulation.engine import elementary
from kinverify.numeric.simulation.engine.layout import ENERGY, FORCE, LANES, ROW, X
from kinverify.numeric.simulation.potentials.formula_forces import TermShape


class _Opaque(sympy.Function):  # type: ignore[misc]
    """SymPy's own Abs and Max reason about complex values, and slowly."""


class magnitude(_Opaque):
    def fdiff(self, argindex: int = 1) -> Any:
        return sign(self.args[0])


class sign(_Opaque):
    pass


class larger(_Opaque):
    def fdiff(self, argindex: int = 1) -> Any:
        return (1 + sign(self.args[argindex - 1] - self.args[2 - argindex])) / 2


class softplus(_Opaque):
    def fdiff(self, argindex: int = 1) -> Any:
        return 1 / (1 + sympy.exp(-self.args[0]))


class logarithm(_Opaque):
    """Its derivative is undefined where it is, so a chain that leaves U's domain is reported."""

    def fdiff(self, argindex: int = 1) -> Any:
        return log_slope(self.args[0])


class log_slope(_Opaque):
    pass


class logarithm1p(_Opaque):
    def fdiff(self, argindex: int = 1) -> Any:
        return log_slope(1 + self.args[0])


def _log(value: Any) -> Any:
    if isinstance(value, sympy.cosh):
        # The plain derivative is inf/inf for a large argument.
        return softplus(2 * value.args[0]) - value.args[0] - sympy.log(2)
    return sympy.log(value) if value.is_number else logarithm(value)


def _largest(*values: Any) -> Any:
    half = len(values) // 2
    return larger(_largest(*values[:half]), _largest(*values[half:])) if half else values[0]


def _jumps(value: Any) -> Any:
    raise InputError("uses floor or ceil, so it jumps and has no gradient", "potential")


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(sympy, name) for name in FUNCTIONS if hasattr(sympy, name)},
    "+": sympy.Add,
    "neg": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "abs": magnitude,
    "softplus": softplus,
    "max": _largest,
    "min": lambda *values: -_largest(*map(operator.neg, values)),
    "expm1": expm1,
    "log": _log,
    "log1p": logarithm1p,
    "floor": _jumps,
    "ceil": _jumps,
}


class _NumbaPrinter(PythonCodePrinter):  # type: ignore[misc]
    def _print_Rational(self, number: Any) -> str:
        return f"({float(number)!r})"

    _print_Integer = _print_Half = _print_Rational

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        base, exponent = f"({self._print(power.base)})", power.exp
        # Numba's own negative power of 0.0 raises, and would leave the force half written.
        if exponent.is_Rational and exponent < 0:
            return f"(1.0/{self._print(sympy.Pow(power.base, -exponent, evaluate=False))})"
        # Numba takes longer to compile its own power.
        if power.base.is_Symbol and exponent in (2, 3):
            return f"({'*'.join([base] * exponent)})"
        if exponent.is_Integer:
            return f"({base}**{exponent})"
        if exponent.is_Rational and exponent.q == 2:
            return f"(math.sqrt{base}**{exponent.p})"
        return f"({base}**({self._print(exponent)}))"

    def _print_vectorised(self, value: Any) -> str:
        return f"elementary.{type(value).__name__}({self._print(value.args[0])})"

    _print_exp = _print_tanh = _print_sin = _print_cos = _print_log_slope = _print_vectorised

    def _print_logarithm(self, value: Any) -> str:
        return f"math.log({self._print(value.args[0])})"

    def _print_logarithm1p(self, value: Any) -> str:
        return f"math.log1p({self._print(value.args[0])})"

    def _print_softplus(self, value: Any) -> str:
        return f"numpy.logaddexp(0.0, {self._print(value.args[0])})"

    def _print_magnitude(self, value: Any) -> str:
        return f"abs({self._print(value.args[0])})"

    def _print_sign(self, value: Any) -> str:
        return f"numpy.sign({self._print(value.args[0])})"

    def _print_larger(self, value: Any) -> str:
        return f"numpy.maximum({', '.join(map(self._print, value.args))})"


def write_source(shapes: tuple[TermShape, ...], starts_sum: bool, quantity: str) -> str:
    """A module with `routine`, which writes the force or the energy at a tile's positions."""
    lines = [
        "import math",
        "import numpy",
        f"import {elementary.__name__} as elementary",
        "from kinverify.numeric.arithmetic.floats import Floats",
        "from kinverify.numeric.simulation.engine.layout import Integers",
        "def routine(count: int, block: Integers, tile: Floats, indices: Integers,",
        "            numbers: Floats, chains: int, skip: Floats):",
        "    if skip[0] > 0:",
        "        return",
        # The fields of the two chains are adjacent, so in a full tile one loop serves both.
        f"    width = count * chains if count == {LANES} else count",
        f"    for start in range(0, chains * {LANES}, width if count == {LANES} else {LANES}):",
        "        index, number, row = block[0], block[1], block[2]",
    ]
    clearing = [
        f"        while row < {'block[3]' if quantity == 'force' else ROW}:",
        "            for i in range(start, start + width):",
        f"                tile[row + {FORCE if quantity == 'force' else ENERGY} + i] = 0.0",
        f"            row += {ROW}",
    ]
    assigns = starts_sum and quantity == "force"
    lines += [] if assigns else clearing
    for shape in shapes:
        assignment = "=" if assigns and shape == shapes[0] else "+="
        lines += [" " * 8 + line for line in _loop(shape, quantity, assignment)]
    return "\n".join(lines) + "\n"


def _loop(shape: TermShape, quantity: str, assignment: str) -> Iterator[str]:
    energy = evaluate(
        shape.formula,
        sympy.Rational,
        lambda name: sympy.pi if name == "pi" else sympy.Symbol(name),
        _OPERATIONS,
    )
    if energy.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
        raise InputError("has a term that is infinite or not real everywhere", "potential")
    variables = range(shape.variables)
    if quantity == "force":
        outputs = {f"row{k} + {FORCE}": -energy.diff(sympy.Symbol(f"x{k}")) for k in variables}
    else:
        outputs = {str(ENERGY): energy}
    shared, values = sympy.cse(list(outputs.values()), sympy.numbered_symbols("t"), order="none")
    code = _NumbaPrinter({"order": "none"}).doprint
    yield "index += 1"
    yield "for _ in range(indices[index - 1]):"
    yield from (f"    row{k} = indices[index + {k}]" for k in variables)
    yield from (f"    c{k} = numbers[number + {k}]" for k in range(shape.numbers))
    yield f"    index, number = index + {shape.variables}, number + {shape.numbers}"
    if outputs:
        yield "    for i in range(start, start + width):"
    yield from (f"        x{k} = tile[row{k} + {X} + i]" for k in variables)
    yield from (f"        {name} = {code(value)}" for name, value in shared)
    for place, value in zip(outputs, values, strict=True):
        yield f"        tile[{place} + i] {assignment} {code(value)}"
