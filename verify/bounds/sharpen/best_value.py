"""The best value of a constant: the worst, over the region, of the value that each point needs."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from kinverify.model.formulas import Name
from kinverify.model.numbers import write_number
from kinverify.numeric.arithmetic.enclosures import Enclosure
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.points import FAR, State
from kinverify.verify.bounds.examining import finding_at, sheet_at
from kinverify.verify.bounds.problem import Point, Problem, quantity_of
from kinverify.verify.bounds.search.counterexamples import schedule_for, search
from kinverify.verify.bounds.search.explorer import Explorer
from kinverify.verify.bounds.search.refinement import local_maxima
from kinverify.verify.bounds.search.scoring import assess
from kinverify.verify.bounds.search.unit_cube import rounded
from kinverify.verify.bounds.sharpen.extremum import NEAR_ZERO, describe_extremum

DIGITS = 7
# The multiples of the stated size that are tried first, of either sign.
_LADDER = (1e-30, 1e-12, 1e-6, 1e-3, 0.03, 0.25, 0.7, 1, 1.5, 4, 30, 1e3, 1e6, 1e12, 1e30)
_TOLERANCE = 1e-11
# Of two points that need the same value, the more moderate one is preferred.
_PULL = 1e-10
_SECOND_LOOKS = 4
_LAST_DIGITS, _NEGLIGIBLE = Fraction(1, 10**14), Fraction(1, 10**20)
_ALL_HOLD = "no value was found to fail, so there is no best one"


@dataclass(frozen=True)
class Sharpest:
    """The claim fails at `point` for every value on the unsafe side of `value`."""

    value: Fraction | None
    location: str
    # 1 if a larger constant is safer, and -1 if a smaller one is.
    safer: int = 0
    point: Point | None = None
    # Among several schemes, the highest rank decides: any value, a best value, then no value.
    rank: int = 1
    # Where the claim failed for some value, and so perhaps for the stated one.
    failures: tuple[Point, ...] = ()


def _scorer(explorer: Explorer, name: str, unit: Array) -> Callable[[Array], Array]:
    """Scores as a function of the constant. What does not depend on it is computed once.

    Where the constant moves a face of the hypotheses, the points move with it.
    """
    problem, region = explorer.problem, explorer.fitted
    slides = region.depends_on(name)
    base = sheet_at(problem, explorer.points_of(unit))
    if not slides:
        assess(base)
    stale = {known for known in base.names if name in problem.reach([Name(known)])}
    ends = [problem.potential.low, problem.potential.high] if problem.potential else []
    calls = [node for node in problem.nodes() if quantity_of(problem, node)]
    model_moves = name in problem.reach(ends + calls)

    def scores(values: Array) -> Array:
        if problem.is_whole(name):
            values = np.where(values >= 0.5, np.rint(values), np.nan)
        start = sheet_at(problem, region.from_unit(unit, {name: values})) if slides else base
        given = {known: value for known, value in start.names.items() if known not in stale}
        given[name] = Enclosure.between(values, values, 0)
        sheet = type(base)(problem, given, base.count) if model_moves or slides else copy(base)
        sheet.names = given
        result, settled = assess(sheet)
        # NaN marks a point that this value leaves undefined.
        return np.where(settled | (result[:, 0] > -1), result[:, 0], np.nan)

    return scores


def _needed(scores: Callable[[Array], Array], count: int, unsafe: float, safe: float) -> Array:
    """Where each point's verdict turns, on a logarithmic scale from 0 at `unsafe` to 1 at `safe`.

    The Illinois method, with bisection across jumps. A point that never fails scores below 0.
    """
    low, high = np.zeros(count), np.ones(count)
    at_low, at_high = (scores(_value(share, unsafe, safe)) for share in (low, high))
    never, always = ~(at_low > 0), at_high > 0
    ranks = np.where(never, np.nan_to_num(at_low, nan=-1e4) - 1e-9, 1 + at_high)
    at_low, at_high = (
        np.where(np.abs(one) < FAR / 2, np.sinh(one), np.nan) for one in (at_low, at_high)
    )
    is_open, last, start = ~(never | always), np.zeros(count), np.fmin(at_low, 1)
    for round_number in range(60):
        share = low + (high - low) * at_low / (at_low - at_high)
        inside = (low < share) & (share < high) & (round_number % 6 < 5)
        share = np.where(inside, share, (low + high) / 2)
        score = scores(_value(share, unsafe, safe))
        fails, is_root = score > 0, np.abs(score) < _TOLERANCE * start
        ranks = np.where(is_open, np.where(fails | is_root, share, low), ranks)
        score = np.where(np.abs(score) < FAR / 2, np.sinh(score), np.nan)
        at_low = np.where(fails, score, np.where(last < 0, at_low / 2, at_low))
        at_high = np.where(fails, np.where(last > 0, at_high / 2, at_high), score)
        low, high, last = np.where(fails, share, low), np.where(fails, high, share), 2 * fails - 1
        # A point that is well behind the best needs no more digits.
        is_open &= ~is_root & (high - low > _TOLERANCE + (ranks.max() - high) / 20)
        if not is_open.any():
            break
    return ranks


def _value(share: Array, unsafe: float, safe: float) -> Array:
    knee = min(abs(unsafe), abs(safe)) or 1e-12 * max(abs(unsafe), abs(safe))
    start, stop = np.arcsinh(np.array([unsafe, safe]) / knee * 1e3)
    return knee / 1e3 * np.sinh(start + share * (stop - start))


def _bracket(scores: Callable[[Array], Array], stated: float) -> tuple[float, float] | str:
    """A value that fails somewhere on the sample and one well on the safe side, or why not."""
    sizes = np.array(_LADDER) * (abs(stated) or 1)
    values = np.concatenate([-sizes[::-1], [0], sizes])
    results = [scores(np.array([value])) for value in values]
    fails = np.array([(result > 0).any() for result in results])
    holds = ~fails & np.array([(result <= 0).any() for result in results])
    if not fails.any():
        return _ALL_HOLD
    # Nearest to the stated value first, and the smaller of two that are equally near.
    here = int(np.argmin(np.abs(values - stated)))
    order = sorted(range(len(values)), key=lambda index: abs(index - here + 0.25))
    safe = next((index for index in order if holds[index] and abs(values[index]) < sizes[-1]), None)
    if safe is None:
        return "every value that was tried fails somewhere, so there is no best one"
    unsafe = min(np.flatnonzero(fails), key=lambda index: abs(index - safe + 0.25))
    direction = 1 if safe > unsafe else -1
    for _ in range(3):
        if 0 <= safe + direction < len(values) and holds[safe + direction]:
            safe += direction
    return float(values[unsafe]), float(values[safe])


def _forced(
    problem: Problem, name: str, point: Point, unsafe: float, safe: float
) -> Fraction | None:
    """By bisection in balls: the last value for which the claim surely fails at the point."""

    def fails(value: Fraction) -> bool:
        return finding_at(problem.with_constant(name, value), point).state is State.FAILS

    def value_at(share: float) -> Fraction:
        value = Fraction(float(_value(share, unsafe, safe)))
        return Fraction(max(1, round(value))) if problem.is_whole(name) else value

    low, high = 0.0, 1.0
    value = value_at(low)
    if not fails(value):
        return None
    for _ in range(42):
        middle = (low + high) / 2
        trial = value_at(middle)
        low, high, value = (middle, high, trial) if fails(trial) else (low, middle, value)
    return value


def sharpen(
    problem: Problem, name: str, seed: int, *, thorough: bool = False, known: Point | None = None
) -> Sharpest:
    """`known` is a point that is worth trying, such as a witness against the stated value."""
    explorer, generator = Explorer(problem, 0), np.random.default_rng(seed)
    region, schedule = explorer.fitted, schedule_for(problem, thorough)
    with np.errstate(all="ignore"):
        points = explorer.sample(generator, thorough=thorough)
        if problem.potential:
            # Far out, rounding in the estimate of a worst case would pass for a violation.
            points = points[~region.is_remote(region.from_unit(points))]
        on_sample = _scorer(explorer, name, points)
        stated = float(value) if 1e-100 < abs(value := problem.constants[name]) < 1e100 else 0.0
        bracket = _bracket(on_sample, stated)
        if isinstance(bracket, str):
            worst = np.nan_to_num(on_sample(np.array([stated])), nan=-np.inf).argmax()
            suspect = region.exact(region.from_unit(points)[worst])
            return Sharpest(
                None, bracket, rank=0 if bracket is _ALL_HOLD else 2, failures=(suspect,)
            )
        unsafe, safe = bracket

        def objective(unit: Array) -> Array:
            needs = _needed(_scorer(explorer, name, unit), len(unit), unsafe, safe)
            return (needs - _PULL * region.decades_out(region.from_unit(unit)))[:, None]

        # What a count needs is level between whole numbers, so a climb would learn nothing.
        enough = -np.inf if problem.is_whole(name) else np.inf
        ranks = objective(points)
        best, (share,) = local_maxima(objective, points, ranks, generator, schedule, enough)
        # A point that moves with the constant is taken where it is last sure to fail.
        values = _value(np.clip(share - np.geomspace(_TOLERANCE, 1, 25), 0, 1), unsafe, safe)
        copies = np.repeat(best, len(values), axis=0)
        moved = region.from_unit(copies, {name: values})
        point: Point = region.exact(moved[np.argmax(_scorer(explorer, name, copies)(values) > 0)])
    safer = 1 if safe > unsafe else -1
    is_whole, failures = problem.is_whole(name), [point]
    if known is not None and set(known) == set(point):
        own, other = (_forced(problem, name, one, unsafe, safe) for one in (point, known))
        if other is not None and (own is None or safer * (other - own) > 0):
            point = known
    # Floats may have left a worse point open, which the search settles in balls.
    looks = _SECOND_LOOKS * (3 if is_whole else 1)
    for look in range(looks + 1):
        failures.append(point)
        last = _forced(problem, name, point, unsafe, safe)
        if last is None or _reaches(last, safe):
            location = "no value was found that holds everywhere"
            return Sharpest(None, location, rank=2, failures=tuple(failures))
        value, step = last, 1 if is_whole else (abs(last) or Fraction(1)) / 10**DIGITS
        beyond = problem.with_constant(name, value + safer * step)
        witness = search(beyond, seed + look + 1, thorough=thorough, push=True).witness
        if witness is None or look == looks:
            break
        point = dict(witness.point)
    if is_whole:
        shown, just_short = value + safer, problem.with_constant(name, value)
    else:
        point, value, doubt = _settled(problem, name, point, value, unsafe, safe)
        shown = _shown(problem, name, point, value, safer)
        just_short = _just_short(problem, name, value, safer)
        if doubt:
            location = (
                f"a witness needs {write_number(shown)}, but the value that is needed keeps moving "
                f"{doubt}, so no best one was found"
            )
            return Sharpest(None, location, rank=2, failures=(*failures, point))
    point = region.shortened(
        point, lambda other: finding_at(just_short, other).state is State.FAILS
    )
    location = describe_extremum(problem.with_constant(name, value), point)
    if witness is not None and shown != 0:
        location += f"; the search was still improving on {write_number(shown)}"
    return Sharpest(shown, location, safer, point, failures=(point, *failures))


def _settled(
    problem: Problem, name: str, point: Point, value: Fraction, unsafe: float, safe: float
) -> tuple[Point, Fraction, str]:
    """Follow a summit that floats only approach. The text says where it does not converge."""
    safer, size = (1 if safe > unsafe else -1), _size(problem, name, value)
    for axis in problem.axes:
        if not point[axis] or not problem.ranges[axis].low <= 0 <= problem.ranges[axis].high:
            continue
        near, nearer = ({**point, axis: point[axis] * NEAR_ZERO**power} for power in (1, 2))
        if finding_at(_just_short(problem, name, value, safer), nearer).state is State.FAILS:
            before, limit = (_forced(problem, name, one, unsafe, safe) for one in (near, nearer))
            if before is None or limit is None:
                continue
            if _reaches(limit, safe) or abs(limit - before) > size / 10**DIGITS:
                return point, value, f"as `{axis}` tends to 0"
            if safer * (limit - value) > size / 10 ** (DIGITS + 2):
                point, value = nearer, limit
    short = problem.with_constant(name, value - safer * size / 10 ** (DIGITS - 1))
    for axis in problem.axes:
        if not problem.is_whole(axis) and point[axis] not in (0, *problem.ranges[axis]):
            moved = ({**point, axis: point[axis] * (1 + side * _LAST_DIGITS)} for side in (-1, 1))
            if all(finding_at(short, one).state in (State.HOLDS, State.UNDEFINED) for one in moved):
                return point, value, f"with the last digits of `{axis}`, as it does near a pole"
    return point, value, ""


def _size(problem: Problem, name: str, value: Fraction) -> Fraction:
    """What errors in a value are measured against: itself, unless it is 0 but for rounding."""
    stated = abs(problem.constants[name]) or Fraction(1)
    return abs(value) if abs(value) > _NEGLIGIBLE * stated else stated


def _reaches(value: Fraction, safe: float) -> bool:
    return abs(value - Fraction(safe)) <= 1e-9 * abs(safe)


def _just_short(problem: Problem, name: str, value: Fraction, safer: int) -> Problem:
    return problem.with_constant(name, value - safer * abs(value) / 10 ** (DIGITS + 2))


def _shown(problem: Problem, name: str, point: Point, value: Fraction, safer: int) -> Fraction:
    """Rounded so that the witness still forces it, unless the sides are exactly equal there."""
    nearest = rounded(value, DIGITS) if _size(problem, name, value) == abs(value) else 0
    finding = finding_at(problem.with_constant(name, Fraction(nearest)), point)
    if finding.state is State.HOLDS and finding.score == 0:
        return Fraction(nearest)
    return rounded(value, DIGITS, "ROUND_FLOOR" if safer > 0 else "ROUND_CEILING")
