"""A potential given as a formula, compiled once and kept on disk.

The formula's terms are grouped by shape: the same tree with other variables or numbers. Each shape
is differentiated and compiled once and run over a table, so a sum of a thousand like terms
compiles as fast as one, and a changed coefficient compiles nothing.
"""

import re
import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache

import numpy as np

from kinverify.model.errors import InputError, quoted
from kinverify.model.formulas import Apply, Formula, Name, Number, names_in, walk
from kinverify.model.parsing import parse_formula
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.numeric.compile_cache import generated_module
from kinverify.numeric.compiling import collector_paused
from kinverify.numeric.simulation.engine.layout import ROW, Integers
from kinverify.numeric.simulation.engine.routines import Routine
from kinverify.numeric.simulation.engine.tapes import Instruction, Pass, by_row

# Nodes in all the distinct shapes together; compile time grows faster than this number.
MAX_SHAPE_SIZE = 2_000
_COORDINATE = re.compile(r"x_?([1-9][0-9]{0,8})?", re.IGNORECASE)
# About as many as a second-level cache holds.
_ROWS_IN_CACHE = 100
_TERMS_IN_ONE_LOOP = 8


@dataclass(frozen=True)
class TermShape:
    """A term in the variables x0, x1, ... and the numbers c0, c1, ..."""

    formula: Formula
    variables: int
    numbers: int


@dataclass(frozen=True)
class PotentialTerm:
    shape: TermShape
    # The coordinates that stand for its x0, x1, ..., and the values of its c0, c1, ...
    variables: tuple[int, ...]
    numbers: tuple[float, ...]


@dataclass(frozen=True)
class FormulaPotential:
    terms: tuple[PotentialTerm, ...]
    shapes: tuple[TermShape, ...]
    # Whether the first shape has one term for each coordinate, and so can start the sum of forces.
    starts_sum: bool
    # For each block of coordinates, and each shape: how many of its terms end in the block, then
    # each one's variables, as offsets in a tile.
    indices: Integers
    # For each block: where it begins in `indices` and `numbers`, and where its rows begin and end.
    blocks: Integers
    # Each term's numbers, in the same order.
    numbers: Floats
    with_energy: bool

    def evaluator(self, tile: Floats) -> "_CompiledFormula":
        for quantity in ("force", "energy")[: 1 + self.with_energy]:
            _compiled(self.shapes, self.starts_sum, quantity).address  # noqa: B018
        return _CompiledFormula(self, tile)


@dataclass(frozen=True)
class _CompiledFormula:
    potential: FormulaPotential
    tile: Floats

    def _pass(self, quantity: str, chains: int, unless: Floats | None = None) -> Pass:
        own = self.potential
        routine = _compiled(own.shapes, own.starts_sum, quantity)
        tables = by_row(own.blocks), self.tile, own.indices, own.numbers
        skip = np.zeros(1) if unless is None else unless
        return Pass([Instruction(routine, *tables, chains, skip)], len(own.blocks))

    def force(self, chains: int, unless: Floats | None = None) -> Pass:
        return self._pass("force", chains, unless)

    def energy(self) -> Pass:
        return self._pass("energy", 2)

    def raise_failure(self) -> None:
        """A formula fails by giving NaN."""


@lru_cache(maxsize=16)
def read_formula(text: str, dimension: int, with_energy: bool) -> FormulaPotential:
    formula = parse_formula(text, "potential")
    places = {name: _place(name, dimension) for name in sorted(names_in(formula) - {"pi"})}
    parts = _terms(formula)
    terms = [_read_term(part, places) for part in parts]
    own = _own_terms(parts, terms, places, dimension)
    run = own + [term for term in terms if len(term.variables) != 1] if own else terms
    shapes = {shape: place for place, shape in enumerate(dict.fromkeys(t.shape for t in run))}
    if sum(1 for shape in shapes for _ in walk(shape.formula)) > MAX_SHAPE_SIZE:
        raise InputError(
            f"has more than the limit of {MAX_SHAPE_SIZE:,} symbols in its unlike terms; "
            "write it as a sum of like terms, or give a Python gradient",
            "potential",
        )
    tables = _tables(run, shapes, dimension)
    return FormulaPotential(tuple(terms), tuple(shapes), bool(own), *tables, with_energy)


def _own_terms(
    parts: list[Formula], terms: list[PotentialTerm], places: dict[str, int], dimension: int
) -> list[PotentialTerm]:
    """For each coordinate, the sum of the terms in it alone, if these sums all have one shape."""
    alone: list[list[Formula]] = [[] for _ in range(dimension)]
    for part, term in zip(parts, terms, strict=True):
        if len(term.variables) == 1:
            alone[term.variables[0]].append(part)
    if not all(0 < len(each) <= _TERMS_IN_ONE_LOOP for each in alone):
        return []
    sums = [_read_term(Apply("+", tuple(each)), places) for each in alone]
    return sums if len({term.shape for term in sums}) == 1 else []


def _read_term(term: Formula, places: dict[str, int]) -> PotentialTerm:
    variables: list[int] = []
    numbers: list[float] = []
    outline = _outline(term, places, variables, numbers)
    shape = TermShape(outline, len(variables), len(numbers))
    return PotentialTerm(shape, tuple(variables), tuple(numbers))


def _tables(
    terms: list[PotentialTerm], shapes: dict[TermShape, int], dimension: int
) -> tuple[Integers, Integers, Floats]:
    """In a large tile, each coordinate is a block: its force follows while its row is warm."""
    is_large = dimension > _ROWS_IN_CACHE and dimension * len(shapes) <= 4 * len(terms)
    rows = 1 if is_large else dimension
    grouped: list[list[list[PotentialTerm]]] = [
        [[] for _ in shapes] for _ in range(0, dimension, rows)
    ]
    for term in terms:
        grouped[max(term.variables, default=0) // rows][shapes[term.shape]].append(term)
    indices: list[int] = []
    numbers: list[float] = []
    blocks = []
    for place, block in enumerate(grouped):
        blocks.append((len(indices), len(numbers), place * rows * ROW, (place + 1) * rows * ROW))
        for alike in block:
            indices += [
                len(alike),
                *(ROW * variable for term in alike for variable in term.variables),
            ]
            numbers += [value for term in alike for value in term.numbers]
    return np.array(indices), np.array(blocks), np.array(numbers)


def _place(name: str, dimension: int) -> int:
    match = _COORDINATE.fullmatch(name)
    if match is None or int(match[1] or 1) > dimension or (not match[1] and dimension > 1):
        known = "x" if dimension == 1 else f"x1 to x{dimension}"
        raise InputError(
            f"uses {quoted(name)}, but the state has {dimension} position(s): write it in {known}",
            "potential",
        )
    return int(match[1] or 1) - 1


def _terms(formula: Formula) -> list[Formula]:
    """The terms of a sum, with signs and constant factors multiplied in."""
    if isinstance(formula, Apply):
        operator, arguments = formula.operator, formula.arguments
        if operator == "+":
            return [term for argument in arguments for term in _terms(argument)]
        if operator == "neg":
            return [Apply("neg", (term,)) for term in _terms(arguments[0])]
        if operator == "*" and _is_constant(arguments[0]):
            return [Apply("*", (arguments[0], term)) for term in _terms(arguments[1])]
        if operator in ("*", "/") and _is_constant(arguments[1]):
            return [Apply(operator, (term, arguments[1])) for term in _terms(arguments[0])]
    return [formula]


def _outline(
    node: Formula, places: dict[str, int], variables: list[int], numbers: list[float]
) -> Formula:
    """The node with its variables and numbers moved out to the two lists."""
    if (constant := signed_number(node)) is not None:
        if abs(constant) > sys.float_info.max:
            raise InputError("has a number too large for a simulation", "potential")
        numbers.append(float(constant))
        return Name(f"c{len(numbers) - 1}")
    if isinstance(node, Name) and node.name in places:
        if places[node.name] not in variables:
            variables.append(places[node.name])
        return Name(f"x{variables.index(places[node.name])}")
    if not isinstance(node, Apply):
        return node
    operator, arguments = node.operator, node.arguments
    if operator == "/" and (divisor := signed_number(arguments[1])) is not None:
        if divisor == 0:
            raise InputError("divides by zero", "potential")
        operator, arguments = "*", (Number(1 / divisor), arguments[0])
    # A constant exponent stays, so that x^4 compiles to products and is defined at 0.
    if operator == "^" and _is_constant(arguments[1]):
        return Apply("^", (_outline(arguments[0], places, variables, numbers), arguments[1]))
    if (exponent := _softplus_argument(node)) is not None:
        operator, arguments = "softplus", (exponent,)
    # The sign of 'a - 2*x' goes into the number, so that it has the shape of 'a + 2*x'.
    inner = arguments[0]
    if operator == "neg" and isinstance(inner, Apply) and inner.operator == "*":
        operator, arguments = "*", (Apply("neg", inner.arguments[:1]), inner.arguments[1])
    return Apply(operator, tuple(_outline(each, places, variables, numbers) for each in arguments))


def _is_constant(node: Formula) -> bool:
    return all(each.name == "pi" for each in walk(node) if isinstance(each, Name))


def _softplus_argument(node: Formula) -> Formula | None:
    """The t of log(1 + exp(t)), whose plain derivative is inf/inf for large t."""
    match node:
        case Apply("log1p", (Apply("exp", (t,)),)):
            return t
        case Apply("log", (Apply("+", terms),)) if Number(Fraction(1)) in terms:
            match terms:
                case (Number(), Apply("exp", (t,))) | (Apply("exp", (t,)), Number()):
                    return t
    return None


def signed_number(node: Formula) -> Fraction | None:
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Apply) and node.operator == "neg":
        inner = signed_number(node.arguments[0])
        return None if inner is None else -inner
    return None


@cache
def _compiled(shapes: tuple[TermShape, ...], starts_sum: bool, quantity: str) -> Routine:
    @collector_paused()
    def write() -> str:
        from kinverify.numeric.simulation.potentials.formula_source import write_source

        return write_source(shapes, starts_sum, quantity)

    writer = f"{__package__}.formula_source"
    return Routine(generated_module(writer, repr((quantity, starts_sum, shapes)), write).routine)
