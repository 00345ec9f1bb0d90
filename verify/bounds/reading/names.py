"""Whether each name in a formula has a meaning, and each quantity has its inputs."""

from collections.abc import Collection, Iterator

from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.formulas import Apply, Formula, Name, Number, Override, walk
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.verify.bounds.problem import Problem, quantity_of
from kinverify.verify.bounds.reading.spans import POSITIVE
from kinverify.verify.bounds.vocabulary import MAX_CLAIM_STEPS, PARAMETERS


def check_names(problem: Problem, formula: Formula, given: Collection[str]) -> None:
    for node in walk(formula):
        match node:
            case Name(name) if name in given or name == "pi":
                pass
            case Name(name) | Apply(name) | Override(name) if name in QUANTITIES:
                _check_quantity(problem, node, given)
            case Name(name) if name != problem.curvature:
                hint = suggestion(name, [*given, *QUANTITIES, "pi"])
                advice = "; give it in [ranges] or [constants]"
                raise InputError(f"has the unknown name {quoted(name)}{hint or advice}")
            case Name(name) if problem.potential and not problem.potential.is_quadratic:
                raise InputError(
                    f"uses {name}, but only a quadratic potential has one curvature: write class = "
                    '"quadratic" under [potential], or choose one, as in var_x(alpha=M)'
                )
            case Apply("order", (_, Name(name))) if name in given or name in PARAMETERS:
                if problem.is_whole(name):
                    raise InputError(f"takes an order in {name}, which cannot fall to 0")
            case Apply("order", _) | Override("order"):
                raise InputError("must write order(formula, h), with a parameter in second place")


def order_variables(formula: Formula) -> Iterator[str]:
    for node in walk(formula):
        match node:
            case Apply("order", (_, Name(name))):
                yield name


def _check_quantity(problem: Problem, node: Formula, given: Collection[str]) -> None:
    call = quantity_of(problem, node)
    assert call is not None
    name, settings = call.quantity, dict(call.settings)
    if name in given:
        raise InputError(f"calls {name}, which this claim gives a meaning of its own")
    if len(call.arguments) != QUANTITIES[name].arguments:
        if name == "contraction":
            raise InputError("must write contraction(a, b, c), with the three weights of a norm")
        raise InputError(f"must name each input that it gives to {name}, as in {name}(h=h/2)")
    if reason := QUANTITIES[name].why_meaningless(problem.scheme_of(call)):
        raise InputError(f"uses {name}, but {reason}")
    inputs = [need for need in problem.needs_of(call) if need not in problem.replaced_by_start]
    for need, value in settings.items():
        if need not in inputs:
            raise InputError(f"sets {need} in {name}, whose inputs are {', '.join(inputs)}")
        if isinstance(value, Number) and not _suits(need, value):
            raise InputError(f"sets {need} in {name} to a value that it cannot take")
    for need in inputs:
        if need not in {*given, *settings} and not (need == "alpha" and problem.potential):
            hint = suggestion(need, set(given) - set(PARAMETERS))
            hint = hint and f"; is {hint.removeprefix('; did you mean ')[:-1]} meant for it?"
            raise InputError(f"uses {name}, which needs {need!r} in [ranges]{hint}")


def _suits(name: str, number: Number) -> bool:
    if name == "n":
        return number.value.denominator == 1 and 0 <= number.value <= MAX_CLAIM_STEPS
    return name not in POSITIVE or number.value > 0
