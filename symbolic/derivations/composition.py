"""One step of a scheme, as the product of its sub-flows: A, B and Q."""

from collections.abc import Sequence

import sympy
from sympy import ImmutableMatrix, MatrixSymbol, Symbol

from kinverify.model.schemes import Scheme
from kinverify.symbolic.algebra.factoring import factored
from kinverify.symbolic.closed_forms import INVARIANTS, VisibleStep, composed, is_expandable
from kinverify.symbolic.derivations.checked_steps import Notation, fits
from kinverify.symbolic.derivations.coefficient_names import NamedFlow, Naming, name_coefficients
from kinverify.symbolic.derivations.dynamics import dynamics_steps
from kinverify.symbolic.derivations.memory import without_memory
from kinverify.symbolic.derivations.models import QUADRATIC
from kinverify.symbolic.derivations.steps import Section, Step, equal, lemma, proof, say
from kinverify.symbolic.equations import Equation
from kinverify.symbolic.sizes import LINE, width
from kinverify.symbolic.symbols import (
    ALPHA,
    DET,
    Expression,
    named_entries,
    product,
    squares,
    total,
)

# An entry of a partial product that is wider than this gets a name.
_MAX_UNNAMED_WIDTH = 14


def compose(scheme: Scheme) -> tuple[Section, Notation]:
    """The section, and a notation that defines A, G_1 and Q by the equations which it shows."""
    naming = name_coefficients(scheme)
    flows = [naming.flows[flow] for flow in scheme.flows]
    transition, noise, partial = _multiply_out(flows, naming.notation)
    # With memory, the plain letters are kept for the chain without it.
    mark = "_hat" * len(scheme.memory)
    a, q = squares(f"A{mark} Q{mark}", len(scheme.state))
    b = MatrixSymbol(f"B{mark}", *noise.shape)
    notation = naming.notation.define(*partial).assume({a: transition})
    noise_steps, notation = _noise_steps(b, q, noise, notation, carried=len(flows) > 1)
    if is_expandable(scheme):
        for name, matrix in zip((a, q), composed(scheme), strict=True):
            notation.require(name, matrix)
    argument = (
        "The first map acts first, so its matrix stands last in the product. Each noise is "
        "multiplied by the matrices of the maps that follow it."
    )
    statement = [*_transition_steps(scheme, flows, a, b, transition, partial), *noise_steps]
    steps = [*dynamics_steps(scheme), _introduction(scheme, naming)]
    steps += [
        _flow_step(scheme, flow.description, one, naming) for flow, one in naming.flows.items()
    ]
    if len(flows) > 1:
        steps += [*lemma("One step", *statement), *proof(Step(say(argument)))]
    else:
        steps += statement
    if scheme.memory:
        reduction, notation, transition = without_memory(scheme, transition, noise, notation)
        steps += reduction
    else:
        notation = notation.assume({MatrixSymbol("G_1", *q.shape): q})
    if len(scheme.visible) == 2:
        entries = dict(zip(named_entries("a"), transition, strict=True))
        notation = notation.assume(entries | INVARIANTS)
        if not scheme.memory:
            determinant = sympy.Mul(*(flow.matrix.det() for flow in flows))
            notation = notation.assume({INVARIANTS[DET]: determinant})
    return Section("flows", tuple(steps)), notation


def named_step(scheme: Scheme) -> VisibleStep:
    """The names that `compose` defines."""
    return VisibleStep(*squares("A G_1 Q", len(scheme.visible)))


def _in_line(entries: Sequence[Expression]) -> Expression:
    return sympy.Tuple(*entries) if len(entries) > 1 else entries[0]


def _introduction(scheme: Scheme, naming: Naming) -> Step:
    sentence = say("Each map")
    if "alpha" in scheme.parameters:
        sentence = say(
            "From now on take {}, with a curvature {} of either sign; a quadratic potential in "
            "several dimensions splits into such modes. Then each map",
            *(QUADRATIC, ALPHA),
        )
    sentence += say(
        " multiplies the state by a matrix, and may add a noise factor times standard normals. "
        "Formulas hold wherever their denominators are not zero."
    )
    return Step((*sentence, " Write") if naming.names else sentence, naming.names).labelled("names")


def _flow_step(scheme: Scheme, description: str, flow: NamedFlow, naming: Naming) -> Step:
    state, notation = scheme.state, naming.notation
    notation.require(flow.matrix, ImmutableMatrix(flow.stage.matrix(ALPHA, state)))
    equations = [equal(MatrixSymbol(f"M_{flow.letter}", *flow.matrix.shape), flow.matrix)]
    has = "the matrix and the noise factor" if flow.noise.cols else "the matrix"
    if flow.noise.cols:
        spread = product(flow.noise, flow.noise.T)
        notation.require(spread, ImmutableMatrix(flow.stage.covariance(state)))
        equations.append(equal(MatrixSymbol(f"N_{flow.letter}", *flow.noise.shape), flow.noise))
    words = "Over the time {}, the map {} (the {}) has {}"
    sentence = say(words, flow.time, flow.letter, description, has)
    return Step(sentence, tuple(equations), "against the map's definition")


def _transition_steps(
    scheme: Scheme,
    flows: Sequence[NamedFlow],
    a: Expression,
    b: Expression,
    transition: Expression,
    partial: Sequence[Equation],
) -> list[Step]:
    mark = "_hat" * len(scheme.memory)
    now, following = (MatrixSymbol(f"z{mark}_{k}", a.rows, 1) for k in ("k", "(k+1)"))
    xi = MatrixSymbol("xi_(k+1)", b.cols, 1)
    state = equal(Symbol(f"z{mark}"), _in_line(list(map(Symbol, scheme.state))))
    sentence = say("With {}, one step of {} is ", state, scheme.name)
    if b.cols:
        recursion = equal(following, total(product(a, now), product(b, xi)))
        sentence += say("{}, where {} is standard normal and", recursion, xi)
    else:
        sentence += say("{}, where", equal(following, product(a, now)))
    if len(flows) == 1:
        return [Step(sentence, (equal(a, transition),))]
    matrices = (MatrixSymbol(f"M_{flow.letter}", *a.shape) for flow in reversed(flows))
    steps = [Step(sentence, (equal(a, product(*matrices)),))]
    if partial:
        steps.append(
            Step(say("Abbreviate the long entries of its partial products by"), (*partial,))
        )
    shown = Step(say("The product is"), (equal(a, transition),), "each multiplication")
    return [*steps, shown.labelled("transition")]


def _multiply_out(
    flows: Sequence[NamedFlow], notation: Notation
) -> tuple[Expression, Expression, list[Equation]]:
    """A and B, with the names given to long entries on the way."""
    names: dict[Expression, Expression] = {}

    def abbreviated(entry: Expression) -> Expression:
        if width(entry) <= _MAX_UNNAMED_WIDTH:
            return entry
        return names.setdefault(entry, sympy.Symbol(f"c_{len(names) + 1}"))

    size = flows[0].matrix.rows
    later, noise = ImmutableMatrix.eye(size), ImmutableMatrix(size, 0, [])
    for flow in reversed(flows):
        later = later.applyfunc(abbreviated)
        if flow.noise.cols:
            noise = _times(later, flow.noise).row_join(noise)
        later = _times(later, flow.matrix)

    partial = [equal(name, entry) for entry, name in names.items()]
    notation = notation.define(*partial)
    short = [notation.shortest(matrix) if matrix.cols else matrix for matrix in (later, noise)]
    if None in short:
        return later, noise, partial
    for form, matrix in zip(short, (later, noise), strict=True):
        notation.require(form, matrix)
    return short[0], short[1], []


def _times(left: Expression, right: Expression) -> Expression:
    result = (left * right).applyfunc(lambda entry: min(factored(entry), entry, key=width))
    Notation().require(result, product(left, right))
    return result


def _noise_steps(
    b: Expression, q: Expression, noise: Expression, notation: Notation, *, carried: bool
) -> tuple[list[Step], Notation]:
    if not noise.cols:
        none = equal(q, sympy.ZeroMatrix(*q.shape))
        step = Step(say("No map adds noise, so the covariance of one step is {}.", none))
        return [step], notation.define(none)
    if noise.cols == 1 or fits(equal(b, noise)):
        order = ", with its columns in the order of drawing," * (noise.cols > 1)
        sentence, shown = say(f"The noise matrix{order} is"), [equal(b, noise)]
    else:
        sentence = say("In the order of drawing, the columns of {} are", b)
        names = (MatrixSymbol(f"b_{k + 1}", b.rows, 1) for k in range(b.cols))
        shown = [equal(name, noise[:, k]) for k, name in enumerate(names)]
    square = equal(q, product(b, sympy.Transpose(b)))
    notation = notation.assume({b: noise}).define(square)
    steps = [Step(sentence, tuple(shown), "each multiplication" if carried else None)]
    value = _covariance_entries(noise, notation)
    if value is None:
        return [*steps, Step(say("The covariance of one step is {}.", square))], notation
    sentence = say("The covariance of one step, {}, is", square)
    return [*steps, notation.verify(sentence, equal(q, value))], notation


def _covariance_entries(noise: Expression, notation: Notation) -> Expression | None:
    """Each entry of Q factored, or as a sum over the columns of B, whichever is shorter."""

    def entry(row: int, col: int) -> Expression:
        summed = noise[row, :].dot(noise[col, :])
        summed = _with_common_factor(summed) if summed.is_Add else summed
        short = notation.shortest(summed)
        return summed if short is None else min(short, summed, key=width)

    upper = {(i, j): entry(i, j) for j in range(noise.rows) for i in range(j + 1)}
    if max(map(width, upper.values())) > LINE - 8:
        return None
    return ImmutableMatrix(noise.rows, noise.rows, lambda *place: upper[tuple(sorted(place))])


def _with_common_factor(terms: Expression) -> Expression:
    """Take out of a sum what all its terms share, and leave each term as it is written."""
    parts = sympy.Add.make_args(terms)
    shared = set.intersection(*(set(sympy.Mul.make_args(part)) for part in parts))
    return sympy.Mul(*shared, sympy.Add(*(part / sympy.Mul(*shared) for part in parts)))
