"""What the form of a formula shows: its sign, and which way it moves with a part of it."""

from collections.abc import Callable
from enum import Flag, auto
from functools import cache, reduce
from operator import and_

from kinverify.model.formulas import Apply, Comparison, Formula, Name, Number, Override, parts_of
from kinverify.verify.bounds.problem import Problem, sides
from kinverify.verify.bounds.solving import negated

_NORMS = {"gap_norm", "contraction", "rate", "tv_slope_lipschitz"}
_RISING = {"+", "min", "max", "sqrt", "exp", "expm1", "log", "log1p", "erf", "atan", "sinh", "tanh"}
_RISING |= {"floor", "ceil"}
_FALLING = {"neg", "erfc"}


class Shown(Flag):
    """What a formula is, wherever it is defined."""

    NOTHING = 0
    WHOLE = auto()
    NONNEGATIVE = auto()
    POSITIVE = auto()
    SIGNS = NONNEGATIVE | POSITIVE


# What an operation has if all its arguments do, and what it always has. Equations split into cases
# by what is `POSITIVE`, so a stronger rule for that would change what stored certificates cover.
_KEEPS = {
    **dict.fromkeys(("+", "*"), Shown.WHOLE | Shown.SIGNS),
    **dict.fromkeys(("/", "sqrt"), Shown.SIGNS),
    **dict.fromkeys(("neg", "max"), Shown.WHOLE),
    "min": Shown.WHOLE | Shown.NONNEGATIVE,
}
_GIVES = {
    **dict.fromkeys(("sqrt", "exp", "abs", "positive", *_NORMS), Shown.NONNEGATIVE),
    **dict.fromkeys(("ceil", "floor"), Shown.WHOLE),
}


def shown_of(problem: Problem, formula: Formula) -> Shown:
    """What its form alone shows."""

    @cache
    def named(name: str) -> Shown:
        if name in problem.definitions:
            return shows(problem.definitions[name])
        whole = Shown.WHOLE if problem.is_whole(name) else Shown.NOTHING
        if name in problem.constants:
            return whole | shows(Number(problem.constants[name])) & Shown.SIGNS
        if span := problem.spans.get(name):
            sign = shows(span.low) & Shown.SIGNS if span.low else Shown.NOTHING
            return whole | (Shown.SIGNS if sign and span.low_is_open else sign)
        return Shown.SIGNS if name == "pi" else Shown.NONNEGATIVE if name in _NORMS else whole

    def shows(part: Formula) -> Shown:
        match part:
            case Number(value):
                sign = Shown.SIGNS if value > 0 else Shown.NOTHING if value else Shown.NONNEGATIVE
                return sign | Shown.WHOLE if value.denominator == 1 else sign
            case Name(name):
                return named(name)
            case Override(name):
                return _GIVES.get(name, Shown.NOTHING)
            case Apply("^", (base, Number(power))):
                is_product = power.denominator == 1 and power >= 0
                return shows(base) if is_product else shows(base) & Shown.SIGNS
            case Apply("^", (base, _)):
                return shows(base) & Shown.NONNEGATIVE
        parts = list(map(shows, part.arguments))
        kept = reduce(and_, parts, _KEEPS.get(part.operator, Shown.NOTHING))
        if part.operator == "max" and any(Shown.NONNEGATIVE in one for one in parts):
            kept |= Shown.NONNEGATIVE
        return kept | _GIVES.get(part.operator, Shown.NOTHING)

    return shows(formula)


def is_nonnegative(problem: Problem, formula: Formula) -> bool:
    return Shown.NONNEGATIVE in shown_of(problem, formula)


def holder_of(problem: Problem, is_part: Callable[[Formula], bool]) -> Callable[[Formula], bool]:
    """A test of whether a formula depends on such a part, through definitions and inputs too."""

    @cache
    def holds(formula: Formula) -> bool:
        if is_part(formula) or any(map(holds, parts_of(formula))):
            return True
        defined = problem.direct_inputs(formula) & set(problem.definitions)
        return any(holds(problem.definitions[name]) for name in defined)

    return holds


class Bounding:
    """Bounds on formulas, from bounds on their uncertain parts.

    Where a formula is not shown to be monotone, the uncertain part is left in it as it is.
    """

    def __init__(
        self,
        problem: Problem,
        is_uncertain: Callable[[Formula], bool],
        end_of: Callable[[Formula, bool], Formula],
        is_nonnegative: Callable[[Formula], bool] | None = None,
    ) -> None:
        self.problem, self.is_uncertain, self.end_of = problem, is_uncertain, end_of
        self.is_nonnegative = is_nonnegative or self._is_nonnegative_by_form
        self.varies = holder_of(problem, is_uncertain)
        # The bounds on definitions, under the names by which the results refer to them.
        self.definitions: dict[str, Formula] = {}

    def _is_nonnegative_by_form(self, formula: Formula) -> bool:
        return is_nonnegative(self.problem.defining(self.definitions), formula)

    def varies_in(self, link: Comparison) -> bool:
        return any(map(self.varies, sides([link])))

    def strengthened(self, link: Comparison) -> Comparison:
        """A comparison that implies this one."""
        return Comparison(self.bound(link.left, True), link.relation, self.bound(link.right, False))

    def bound(self, formula: Formula, above: bool) -> Formula:
        if not self.varies(formula):
            return formula
        if self.is_uncertain(formula):
            return self.end_of(formula, above)
        if isinstance(formula, Name) and formula.name in self.problem.definitions:
            name = f"{formula.name} {'above' if above else 'below'}"
            if name not in self.definitions:
                self.definitions[name] = self.bound(self.problem.definitions[formula.name], above)
            return Name(name)
        if isinstance(formula, Apply) and (rises := self._directions(formula)):
            parts = zip(formula.arguments, rises, strict=True)
            return Apply(formula.operator, tuple(self.bound(one, above == up) for one, up in parts))
        return formula

    def _sign(self, formula: Formula) -> bool | None:
        """True if it is never negative, and False if it is never positive."""
        if self.is_nonnegative(self.bound(formula, False)):
            return True
        return False if self.is_nonnegative(negated(self.bound(formula, True))) else None

    def _directions(self, formula: Apply) -> list[bool] | None:
        """Whether it rises with each argument, wherever they lie within their bounds."""
        operator, arguments = formula.operator, formula.arguments
        if operator in ("sqrt", "log", "log1p") and not self._sign(arguments[0]):
            # One end alone would hide that the other leaves its domain.
            return None
        if operator in _RISING or operator in _FALLING:
            return [operator in _RISING] * len(arguments)
        rises: list[bool | None]
        match operator, arguments:
            case "abs", (inner,):
                rises = [self._sign(inner)]
            case "*", (first, second):
                rises = [self._sign(second), self._sign(first)]
            case "/", (top, bottom) if self._sign(bottom) is not None:
                sign = self._sign(top)
                rises = [self._sign(bottom), None if sign is None else not sign]
            case "^", (base, power) if self._sign(base) and not self.varies(power):
                rises = [self._sign(power), None]
            case _:
                return None
        if any(up is None and self.varies(one) for one, up in zip(arguments, rises, strict=True)):
            return None
        return [bool(up) for up in rises]
