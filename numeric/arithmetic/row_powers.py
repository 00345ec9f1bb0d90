"""Powers of a step over enclosures, where each row has its own number of steps."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kinverify.numeric.arithmetic.enclosures import Enclosure, constant, hull
from kinverify.numeric.arithmetic.floats import Array
from kinverify.numeric.arithmetic.matrices import entrywise
from kinverify.numeric.arithmetic.rounded import Step


def updated(old: Step, rows: Array, compute: Callable[..., Step], *inputs: Step) -> Step:
    """`old`, with `compute(*inputs)` in the rows that are marked."""
    if rows.all():
        return compute(*inputs)
    if not rows.any():
        return old
    index = np.flatnonzero(rows)

    def take(entry: Any) -> Any:
        return entry.take(index) if isinstance(entry, Enclosure) else entry

    def put(before: Any, after: Any) -> Any:
        if not isinstance(after, Enclosure) and not isinstance(before, Enclosure):
            if before == after:
                return before
            before = constant(before, _axes(old))
        model = before if isinstance(before, Enclosure) else after
        kept = model.like(before).rows
        result = kept.copy() if len(kept) > 1 else kept.repeat(len(rows), axis=0)
        result[index] = model.like(after).rows
        return Enclosure(result)

    new = compute(*(entrywise(take, one) for one in inputs))
    result: Step = entrywise(put, old, new)
    return result


def _axes(step: Any) -> int:
    found: list[Any] = []
    entrywise(found.append, step)
    return next((entry.axes for entry in found if isinstance(entry, Enclosure)), 0)


def prefixes(step: Step, n: Array) -> Iterator[Step]:
    """The powers n // 2^k of a step, for falling k. The last is the n-th."""
    lengths = np.frexp(n.astype(float))[1]
    result = step
    yield result
    for done in range(1, int(lengths.max())):
        active = lengths > done
        result = updated(result, active, lambda one: one.then(one), result)
        odd = active & (n >> np.maximum(lengths - 1 - done, 0) & 1 == 1)
        result = updated(result, odd, type(step).then, result, step)
        yield result


def power(step: Step, n: Array) -> Step:
    for result in prefixes(step, n):
        last = result
    return last


def chosen(rows: Array, step: Step, otherwise: Step) -> Step:
    return updated(otherwise, rows, lambda one: one, step)


def either(first: Step, second: Step, axes: int) -> Step:
    """One enclosure of both."""
    model = constant(0, axes)

    def join(one: Any, other: Any) -> Any:
        same = not isinstance(one, Enclosure) and one == other
        return one if same else hull(model.like(one), model.like(other))

    result: Step = entrywise(join, first, second)
    return result


def followed_by_any(start: Step, step: Step, most: Array, axes: int) -> Step:
    """One enclosure of `start` followed by any number of steps up to `most`, in O(log most)."""

    def extend(so_far: Step, leap: Step) -> Step:
        return either(so_far, so_far.then(leap), axes)

    result, leap, covered = start, step, 1
    while (short := most >= covered).any():
        result = updated(result, short, extend, result, leap)
        leap, covered = leap.then(leap), 2 * covered
    return result
