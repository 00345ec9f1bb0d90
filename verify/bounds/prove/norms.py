"""Quadratic norms of the gap, as symmetric matrices, and what comparing them comes down to."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.symbolic.algebra.inequalities.terms import Condition, Terms
from kinverify.symbolic.algebra.ratios import Ratio

Form: TypeAlias = Matrix[Ratio]


def candidate_norms(
    change: Callable[[Ratio], Matrix[Ratio]], low: Ratio, high: Ratio
) -> Iterator[tuple[str, Form]]:
    """Norms that often contract, where `change(alpha)` is the step less the identity, or the drift.

    They are guesses, and nothing rests on them until they are checked.
    """
    free = change(0 * low)
    if free.size == 1:
        yield "position", Matrix(low**0)
    if free.size == 1 or free.vv.top.is_zero() or free.xv.top.is_zero():
        return
    # Without a force, x + reach v stays as it is, and v decays.
    one, reach = low**0, -free.xv / free.vv
    if not high.top.is_zero():
        yield "slow part", Matrix(one, reach, reach, 1 / high)
        yield "light velocity", Matrix(one, reach, reach, reach**2 + 1 / (16 * high))
    yield "slow and fast parts", Matrix(one, reach, reach, 2 * reach**2)
    critical = free.vv**2 / free.xv / 4
    middle = (low + high) / 2
    for name, alpha, shift in (("low", low, 2), ("middle", middle, 1), ("rotating", middle, 0)):
        # The form that the step at this curvature only scales, with more weight on the position.
        step = change(alpha)
        mixed, position = (step.xx - step.vv) / 2, shift * critical - step.vx
        if not position.top.is_zero():
            mixed /= position
            yield f"{name} energy", Matrix(one, mixed, mixed, step.xv / position)


def semidefinite(form: Form, strict: bool = False) -> list[Condition]:
    diagonal = form.entries[:: form.size + 1]
    minors = [diagonal[0]] if strict else list(diagonal)
    minors += [form.determinant] if form.size == 2 else []
    return [(minor, ">" if strict else ">=") for minor in minors]


def norm_text(terms: Terms, form: Form) -> str:
    """The square of the norm, for one coordinate."""
    weights = (form.xx,) if form.size == 1 else (form.xx, 2 * form.xv, form.vv)
    parts = []
    for weight, monomial in zip(weights, ("x^2", "x*v", "v^2"), strict=False):
        text = terms.text(weight)
        if weight.constant != 0:
            is_sum = weight.bottom.is_one() and len(weight.top) > 1
            factor = f"({text})" if is_sum or "/" in text else text
            parts.append(monomial if text == "1" else f"{factor}*{monomial}")
    return " + ".join(parts).replace("+ -", "- ")
