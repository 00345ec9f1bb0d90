"""The working behind a witness, so that a reader can follow it with a calculator."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from flint import arb

from kinverify.model.formula_text import CHAIN, LIST, chain
from kinverify.model.formulas import Apply, Formula, Name, Number
from kinverify.model.numbers import write_number
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.kernels import step_kernel
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.reports.latex.displays import display
from kinverify.reports.latex.escaping import listed
from kinverify.reports.latex.prose import names_used, prose
from kinverify.reports.latex.structure import read_structure
from kinverify.reports.latex.theorems import Theorem
from kinverify.verify.bounds.evaluate.points import PRECISIONS, PointSheet, State, examine
from kinverify.verify.bounds.located import located
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.vocabulary import STATIONARY
from kinverify.verify.bounds.wording import digits_of

_DIGITS = 7
_LONGEST_EXACT = 12


def working(theorem: Theorem, witness: Mapping[str, str]) -> str:
    """The matrices are given only if the claim fails on the witness's quadratic potential."""
    found = located(theorem.problems, witness)
    if found is None:
        return ""
    case, point = found
    quadratic, curvature = replace(case, potential=None), theorem.problem.curvature
    has_curvature = curvature is None or (curvature == "alpha" and curvature in point)
    fails = has_curvature and not case.orders and examine(quadratic, point).state is State.FAILS
    parts: list[str] = []
    # A part of the claim that the witness does not concern may have no value there.
    with working_precision(PRECISIONS[-1]), suppress(ArithmeticError):
        sheet = PointSheet(quadratic, point)
        parts += _parameters(theorem, sheet, witness)
        if fails and (matrices := list(_matrices(theorem, sheet))):
            parts += matrices
            parts += _quantities(theorem, sheet)
    return "\n".join(parts)


def _number(value: Fraction | arb) -> Formula:
    """Exact if that is short. Otherwise every digit shown is confirmed."""
    if isinstance(value, Fraction):
        if len(write_number(value)) <= _LONGEST_EXACT:
            return Number(value)
        value = BALLS.number(value)
    text = re.sub(r"(\.\d*?)0+(?=e|$)", r"\1", digits_of(value, _DIGITS)).replace(".e", "e")
    size = Name(text.removeprefix("-").removesuffix("."))
    return Apply("neg", (size,)) if text.startswith("-") else size


def _value(formula: Formula, sheet: PointSheet) -> tuple[Name, Formula]:
    """The relation, = or ≈, and the number."""
    number = _number(sheet.value(formula))
    return Name("=" if isinstance(number, Number) or number == Name("inf") else "≈"), number


def _parameters(theorem: Theorem, sheet: PointSheet, witness: Mapping[str, str]) -> Iterator[str]:
    problem = theorem.problem
    values = []
    for name in (*problem.spans, *theorem.definitions):
        if name not in witness and name in problem.used and not _quantities_in(problem, name):
            values.append(theorem.inline(Apply(CHAIN, (Name(name), *_value(Name(name), sheet)))))
    if values:
        yield f"Then {listed(values)}."
    checks = []
    for link in (link for links in problem.stated_hypotheses for link in links):
        if problem.reach([link.left, link.right]) & problem.quantities or problem.orders:
            return
        left, right = (_value(side, sheet) for side in (link.left, link.right))
        before = (link.left,) if _is_plain(link.left) else (link.left, *left)
        after = (link.right,) if _is_plain(link.right) else (*right[::-1], link.right)
        if link.relation == "==":
            after = (link.right,)
            before = (link.left,) if _is_plain(link.right) else before
        checks.append(theorem.inline(Apply(CHAIN, (*before, Name(link.relation), *after))))
    if checks:
        yield f"The {'hypotheses hold' if checks[1:] else 'hypothesis holds'}, as {listed(checks)}."


def _is_plain(side: Formula) -> bool:
    """Whether it is a number as it stands, such as 1/2."""
    parts = side.arguments if isinstance(side, Apply) and side.operator == "/" else (side,)
    return all(isinstance(part, Number) for part in parts)


def _quantities_in(problem: Problem, name: str) -> set[str]:
    return problem.reach([Name(name)]) & problem.quantities


def _matrices(theorem: Theorem, sheet: PointSheet) -> Iterator[str]:
    problem, scheme = sheet.problem, sheet.problem.scheme
    needs = {need for name in problem.quantities for need in problem.needs(name)}
    # An override would need the matrices of other parameters.
    if theorem.has_overrides or ("n" in needs and sheet.named("n") == 0):
        return
    if not set(scheme.parameters) <= needs & problem.used:
        return
    gamma, h, alpha = (
        sheet.lift(sheet.named(name) if name in scheme.parameters else Fraction(0))
        for name in ("gamma", "h", "alpha")
    )
    step = step_kernel(scheme, gamma, h, alpha, BALLS)
    # With a carried noise, later steps add another covariance than the first.
    noise, which = ("G_1", "the first") if scheme.memory else ("Q", "one")
    shown: dict[Formula, Matrix[arb]] = {Name("A"): step.transition, Name(noise): step.covariance}
    words = f"To 7 digits, {which} step multiplies the state by `A` and adds noise of covariance "
    words += f"`{noise}`"
    if "n" in needs & problem.used and (n := int(sheet.named("n"))) != 1:
        whole = step.repeated(n)
        shown[Apply("^", (Name("A"), Name("n")))] = whole.transition
        shown[Name("G_n")] = whole.covariance
        words += ", and `n` steps have `A^n` and `G_n` in their place"
    elif "n" in needs:
        words = words.replace("`Q`", "`Q = G_1`")
    if problem.quantities & set(STATIONARY):
        shown[Name("S")] = sheet.chain().stationary
        words += ". The stationary covariance is `S`"
        words += "" if scheme.memory else ", which solves `S = A*S*transpose(A) + Q`"
    if all(_is_confirmed(entry) for matrix in shown.values() for entry in matrix.entries):
        equations = [chain([name, _matrix(matrix)], "≈") for name, matrix in shown.items()]
        yield prose(words, theorem.ours) + ":\n" + display(equations, theorem.ours, ".")


def _is_confirmed(entry: arb) -> bool:
    return bool(
        entry.is_finite() and (entry.rel_accuracy_bits() > 30 or entry.rad() < arb(2) ** -2000)
    )


def _matrix(matrix: Matrix[arb]) -> Formula:
    return Apply(LIST, tuple(Apply(LIST, tuple(map(_number, row))) for row in matrix.rows))


def _quantities(theorem: Theorem, sheet: PointSheet) -> Iterator[str]:
    """Each quantity that has a closed form, after any that the form uses."""
    forms: dict[str, str] = {}
    for name in filter(sheet.problem.quantities.__contains__, QUANTITIES):
        words = names_used(QUANTITIES[name].closed_form)
        for one in (*filter(QUANTITIES.__contains__, words), name):
            forms[one] = QUANTITIES[one].closed_form.strip("`")
    is_inverted = "G_n^(-1)" in "".join(forms.values())
    if is_inverted and not sheet.lift(sheet.chain().whole.gramian.determinant) > 0:
        yield prose("Here `G_n` is singular.", theorem.ours)
        return
    equations = [
        Apply(CHAIN, (Name(name), Name("="), tree, *_value(Name(name), sheet)))
        for name, form in forms.items()
        if (tree := read_structure(form))
    ]
    if equations:
        yield "Hence\n" + display(equations, theorem.ours, ".")
