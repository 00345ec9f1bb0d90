"""An arithmetic that records a formula, so that it can be played at many points at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce
from math import factorial
from typing import Any, TypeAlias

from kinverify.model.arithmetic import Relaxation
from kinverify.numeric.arithmetic.matrices import entrywise
from kinverify.numeric.arithmetic.rounded import Rigorous, Step

Operand: TypeAlias = "Traced | int"
# Enough for floats wherever a relaxation's closed form cancels.
_SERIES_TERMS = 20


@dataclass(frozen=True, eq=False)
class Tape:
    """Registers hold the inputs, then the constants, then the values on the way."""

    # Each as a centre and a radius.
    constants: tuple[tuple[Fraction, Fraction], ...]
    # The operation, the register of its result, and those of its operands.
    instructions: tuple[tuple[str, int, tuple[int, ...]], ...]
    outputs: tuple[int, ...]
    registers: int


@dataclass(eq=False, slots=True)
class Traced:
    """An input, a constant or the result of an operation. Terms that are absent leave no trace."""

    tracer: "Tracer"
    operation: str
    operands: tuple[Any, ...]
    fraction: Fraction | None = None

    def _like(self, value: Operand) -> "Traced":
        return value if isinstance(value, Traced) else self.tracer.number(value)

    def __add__(self, term: Operand) -> "Traced":
        other = self._like(term)
        if self.fraction is not None and other.fraction is not None:
            return self.tracer.number(self.fraction + other.fraction)
        if self.fraction == 0 or other.fraction == 0:
            return other if self.fraction == 0 else self
        if other.operation == "neg":
            return self.tracer.function("-", self, -other)
        return other + self if self.operation == "neg" else self.tracer.function("+", self, other)

    def __mul__(self, factor: Operand) -> "Traced":
        other = self._like(factor)
        if self.fraction is not None and other.fraction is not None:
            return self.tracer.number(self.fraction * other.fraction)
        for first, second in ((self, other), (other, self)):
            if first.fraction in (0, 1, -1):
                return first if first.fraction == 0 else second if first.fraction == 1 else -second
            if first.operation == "neg":
                return -(-first * second)
        return self.tracer.function("*", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Traced":
        if self.fraction is not None:
            return self.tracer.number(-self.fraction)
        return self.operands[0] if self.operation == "neg" else self.tracer.function("neg", self)

    def __sub__(self, term: Operand) -> "Traced":
        return self + -term

    def __rsub__(self, term: int) -> "Traced":
        return -self + term

    def __truediv__(self, divisor: Operand) -> "Traced":
        other = self._like(divisor)
        if other.fraction:
            return self * self.tracer.number(1 / other.fraction)
        return self.tracer.function("/", self, other)

    def __rtruediv__(self, dividend: int) -> "Traced":
        return self.tracer.number(dividend) / self

    def __pow__(self, exponent: int) -> "Traced":
        if exponent <= 0:
            return 1 / self**-exponent if exponent else self.tracer.number(1)
        half = self ** (exponent // 2)
        return half * half * (self if exponent % 2 else 1)


class Tracer(Rigorous[Traced]):
    """Series are summed to this many bits."""

    def __init__(self, inputs: int, bits: int) -> None:
        self._bits = bits
        self._known: dict[object, Traced] = {}
        self.inputs = [self._node("input", place) for place in range(inputs)]

    def _node(self, operation: str, *operands: Any, fraction: Fraction | None = None) -> Traced:
        """One operation on the same operands is recorded once."""
        key = operation, frozenset(operands) if operation in ("+", "*") else operands
        return self._known.setdefault(key, Traced(self, operation, operands, fraction))

    def tape(self, *outputs: Traced) -> Tape:
        """What these values need. A register is used again once its value is spent."""
        last_use: dict[Traced, Traced | None] = dict.fromkeys(outputs)
        constants, results = [], []
        for node in reversed(self._known.values()):
            if node in last_use and node.operation == "constant":
                constants.append(node)
            elif node in last_use and node.operation != "input":
                results.append(node)
                for operand in node.operands:
                    last_use.setdefault(operand, node)
        register = {node: place for place, node in enumerate([*self.inputs, *constants])}
        fixed = count = len(register)
        instructions, free = [], list[int]()
        for node in reversed(results):
            register[node], count = (free.pop(), count) if free else (count, count + 1)
            operands = tuple(map(register.__getitem__, node.operands))
            target = operands[1] if node.operation == "assign" else register[node]
            instructions.append((node.operation, target, operands))
            for operand in dict.fromkeys(node.operands):
                if last_use[operand] is node and register[operand] >= fixed:
                    free.append(register[operand])
        places = tuple(register[node] for node in outputs)
        return Tape(tuple(node.operands for node in constants), tuple(instructions), places, count)

    @property
    def bits(self) -> int:
        return self._bits

    def function(self, name: str, *arguments: Traced) -> Traced:
        return self._node(name, *arguments)

    def number(self, value: Fraction | int) -> Traced:
        return self._node("constant", Fraction(value), Fraction(0), fraction=Fraction(value))

    def _around_zero(self, radius: Fraction) -> Traced:
        return self._node("constant", Fraction(0), radius)

    def within(self, exponent: int) -> Traced:
        return self._around_zero(Fraction(2) ** exponent)

    def pi(self) -> Traced:
        return 4 * self.function("atan", self.number(1))

    def exp(self, z: Traced) -> Traced:
        return self.function("exp", self.lift(z))

    def root(self, square: Traced) -> Traced:
        return self.function("root", self.lift(square))

    def sqrt(self, z: Traced) -> Traced:
        return self.where_positive(self.root(z), [self.lift(z)], "")

    def nonnegative(self, value: Traced) -> Traced:
        return self.root(value) ** 2

    def nth_power(self, base: Traced, n: Operand) -> Traced:
        if base.fraction == 1 or n == 0:
            return self.number(1)
        return self.function("nth_power", base, self.lift(n))

    def where_positive(self, value: Traced, conditions: Sequence[Traced], otherwise: str) -> Traced:
        return reduce(partial(self.function, "where_positive"), conditions, value)

    def between(self, first: Traced, second: Traced) -> Traced:
        return self.function("between", first, second)

    def narrower(self, value: Traced, another: Callable[[], Traced]) -> Traced:
        return self.function("narrower", value, another())

    def by_sign(self, guide: Traced, if_positive: Traced, otherwise: Traced) -> Traced:
        if guide.fraction is not None:
            return if_positive if guide.fraction >= 0 else otherwise
        if if_positive is otherwise:
            return otherwise
        return self.function("by_sign", guide, if_positive, otherwise)

    def shortened(self, time: Traced, size: Traced, spare: int) -> tuple[Traced, Traced]:
        count = self.function("power_of_two_above", size * 2**spare)
        return time / count, count

    def power(self, step: Step, n: Traced) -> Step:
        """`rounded.power` as a loop on the tape, since each point has binary digits of its own."""
        digit = self._variable(self.function("power_of_two_above", n) / 2)
        so_far = entrywise(self._variable, step)
        label, body = self._node("label", digit), len(self._known)
        lower, squared = digit / 2, so_far.then(so_far)
        is_set = self.function("digit_sign", n, lower)
        longer = entrywise(partial(self.by_sign, is_set), squared.then(step), squared)
        longer = entrywise(partial(self.by_sign, lower - 1), longer, so_far)
        goes_on = lower - 2
        entrywise(partial(self._node, "assign"), longer, so_far)
        self._node("assign", lower, digit)
        # Its last instruction keeps alive the assignments, and all that it reads from outside.
        made = list(self._known.values())[body:]
        read = (part for node in made if node.operation != "constant" for part in node.operands)
        kept = [node for node in made if node.operation == "assign"]
        kept += [part for part in dict.fromkeys(read) if part not in made]
        end = self._node("repeat", goes_on, label, *kept)
        result: Step = entrywise(lambda entry: self._node("copy", entry, end), so_far)
        return result

    def _variable(self, first: Operand) -> Traced:
        """A value that the loop assigns anew, and so unlike any other."""
        variable = Traced(self, "copy", (self.lift(first),))
        return self._known.setdefault(variable, variable)

    def relaxation(self, function: Relaxation, z: Traced) -> Traced:
        closed = super().relaxation(function, z)
        if function.order < 2:
            # The exponential of a small number is kept as 1 and the rest, so this does not cancel.
            return closed
        # For z >= 0, the remainder of each exponential is at most its first term left out.
        power = _SERIES_TERMS + function.order
        rest = sum(abs(weight) * rate**power for weight, rate in function.weight_and_rate)
        series = self._around_zero(Fraction(rest, factorial(power)))
        for degree in reversed(range(_SERIES_TERMS)):
            series = series * z + self.number(function.taylor_coefficient(degree))
        return self.narrower(closed, lambda: self.where_positive(series, [z], ""))
