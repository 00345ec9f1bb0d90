"""Making steps: each is returned only once its check has run on the equations that it shows."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import sympy

from kinverify.symbolic.algebra.factoring import factored_if_short
from kinverify.symbolic.algebra.zero_test import Definitions, vanishes
from kinverify.symbolic.derivations.steps import Sentence, Step, equal
from kinverify.symbolic.equations import Equation, text
from kinverify.symbolic.errors import ProofError
from kinverify.symbolic.sizes import LINE, width
from kinverify.symbolic.symbols import ALPHA, Expression, Inner, N, T, minus, product, total

IDENTITY = "an exact identity of rational functions"


def difference(left: Expression, right: Expression) -> Expression:
    if getattr(left, "is_Matrix", False):
        return total(left, minus(right))
    return sympy.Add(left, sympy.Mul(-1, right, evaluate=False), evaluate=False)


def fits(equation: Equation) -> bool:
    return sum(width(side) + 2.5 for side in equation.sides) - 2.5 <= LINE


def _size(form: Expression) -> tuple[bool, float]:
    """A root is better left under its name, as SymPy would split it into several."""
    return any(not power.exp.is_Integer for power in form.atoms(sympy.Pow)), width(form)


@dataclass(frozen=True)
class Notation:
    """What the names in a derivation stand for."""

    definitions: Definitions = field(default_factory=dict)
    # Sets of names in which a result may be left. Each is tried, and the shortest form wins.
    vocabularies: tuple[frozenset[Expression], ...] = (frozenset(),)
    # Numbers for the parameters: what is not 0 at them is not worth trying to prove 0.
    sample: Definitions = field(default_factory=dict)

    def define(self, *equations: Equation) -> "Notation":
        """Let the first side of each equation stand for its last."""
        return self.assume({equation.sides[0]: equation.sides[-1] for equation in equations})

    def assume(self, values: Definitions) -> "Notation":
        return replace(self, definitions={**self.definitions, **values})

    def entries(self, names: Expression, matrix: Expression) -> "Notation":
        """Let each entry of `names` stand for that entry of a matrix, explicit or not."""
        axes = sympy.ImmutableMatrix.eye(names.rows)
        places = itertools.product(range(names.rows), repeat=2)
        values = {names[i, j]: Inner(axes[:, i], product(matrix, axes[:, j])) for i, j in places}
        return self.assume(values)

    def leaving(self, kept: frozenset[Expression]) -> Definitions:
        return {name: value for name, value in self.definitions.items() if name not in kept}

    def _vanishes(self, expression: Expression) -> bool:
        # With the decay factors as free symbols the degrees stay low, and that usually suffices.
        decays = self.vocabularies[-1]
        if decays and vanishes(expression, self.leaving(decays)):
            return True
        return vanishes(expression, self.definitions)

    def is_zero(self, expression: Expression) -> bool:
        """True proves that it is 0 for all parameters."""
        if self.sample:
            fixed = {ALPHA: self.definitions[ALPHA]} if ALPHA in self.definitions else {}
            if not vanishes(expression, {**self.definitions, **self.sample, **fixed}):
                return False
        return self._vanishes(expression)

    def agree(self, left: Expression, right: Expression) -> bool:
        is_definition = right in (left, self.definitions.get(left))
        return is_definition or self._vanishes(difference(left, right))

    def require(self, left: Expression, right: Expression) -> None:
        if not self.agree(left, right):
            raise ProofError(f"could not prove that {text(equal(left, right))}")

    def shortest(self, expression: Expression, room: float = LINE - 8) -> Expression | None:
        """The shortest factored form, entry by entry, or None if it is wider than `room`."""
        forms = []
        for kept in self.vocabularies:
            if (form := factored_if_short(expression, self.leaving(kept))) is not None:
                forms.append(form)
        if not forms:
            return None
        if forms[0].is_Matrix:
            entries = [min(choices, key=_size) for choices in zip(*forms, strict=True)]
            best = sympy.ImmutableMatrix(*forms[0].shape, entries)
            return best if max(map(width, entries)) <= room else None
        best = min(forms, key=_size)
        return best if width(best) <= room else None

    def spelled_out(self, name: Expression, *, entrywise: bool = False) -> list[Equation]:
        """An equation that gives a name's value, or none if that is longer than a line.

        With `entrywise`, each entry of a matrix may take a line.
        """
        value = self.shortest(name, LINE - 6 - width(name))
        if value is None or not (entrywise or fits(equal(name, value))):
            return []
        return [equal(name, value)]

    def verify(self, sentence: Sentence, *equations: Equation, check: str = IDENTITY) -> Step:
        for equation in equations:
            if equation.relation != "=":
                raise ProofError(f"only equalities can be verified, not {text(equation)}")
            for left, right in itertools.pairwise(equation.sides):
                self.require(left, right)
        # A step that only repeats definitions has proved nothing.
        defining = all(e.sides[1:] == (self.definitions.get(e.sides[0]),) for e in equations)
        return Step(sentence, equations, None if defining else check)

    def by_induction(
        self,
        sentence: Sentence,
        equation: Equation,
        starts: Mapping[int, Expression],
        following: Callable[..., Expression],
    ) -> Step:
        """Prove that the last side is the sequence with these first terms and this recurrence.

        `following` takes as many consecutive terms as there are starts, and gives the next.
        """

        def term(n: Expression) -> Expression:
            return equation.sides[-1].xreplace({N: sympy.sympify(n, strict=True)})

        for n, value in starts.items():
            self.require(term(n), value)
        earlier = [term(N + shift) for shift in range(len(starts))]
        self.require(term(N + len(starts)), following(*earlier))
        return Step(sentence, (equation,), "the first terms and the step of an induction")

    def by_differential_equation(
        self,
        sentence: Sentence,
        equation: Equation,
        start: Expression,
        rate: Callable[[Expression], Expression],
        unknowns: Mapping[Expression, tuple[Expression, Expression]] | None = None,
    ) -> Step:
        """Prove that the last side, an explicit matrix, solves y' = rate(y) with y(0) = start.

        `unknowns` gives, for each symbol that depends on t, its first value and its derivative.
        """
        solution, unknowns = equation.sides[-1], unknowns or {}
        first_values = {name: sympy.S(first) for name, (first, _) in unknowns.items()}
        self.require(solution.xreplace({T: sympy.S.Zero, **first_values}), start)
        changes = {T: 1, **{name: change for name, (_, change) in unknowns.items()}}
        derivative = solution.applyfunc(
            lambda entry: sum(entry.diff(name) * change for name, change in changes.items())
        )
        self.require(derivative, rate(solution))
        return Step(sentence, (equation,), "its differential equation and its initial value")
