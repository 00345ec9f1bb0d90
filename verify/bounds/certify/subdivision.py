"""What a certificate means: the first box, how a box is split, and when one is closed."""

import numpy as np

from kinverify.model.formulas import ONE, ZERO, Apply, Comparison, Formula, Name
from kinverify.numeric.arithmetic.enclosures import PAD, Enclosure, floats_around, room
from kinverify.numeric.arithmetic.floats import Array
from kinverify.verify.bounds.evaluate.boxes import BoxSheet, decide, enclose_links
from kinverify.verify.bounds.problem import Problem

# A box's entry in a certificate is this, or the axis along which it is split.
CLOSED = -1
BLOCK = 2048
MAX_OPEN_BOXES = 2_000_000
MAX_LEVELS = 600

# The supremum of each quantity over gap_norm.
_SLOPES: dict[Formula, Formula] = {
    Name("tv"): Name("tv_slope"),
    Name("w2"): Apply("contraction", (ONE, ZERO, ONE)),
}


def whole_region(problem: Problem) -> Array:
    """Boxes are arrays of shape (count, 2, axes), with the low ends first."""
    lows = [floats_around(problem.ranges[name].low)[0] for name in problem.axes]
    highs = [floats_around(problem.ranges[name].high)[1] for name in problem.axes]
    return np.array([[lows, highs]], dtype=float)


def middles(problem: Problem, boxes: Array) -> Array:
    """Geometric means; 0 between opposite signs; an eighth of the way from an end at 0."""
    low, high = boxes[:, 0], boxes[:, 1]
    mean = np.sign(low) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high))
    mean = np.where((low == 0) | (high == 0), (low + high) / 8, mean)
    mean = np.clip(np.where((low < 0) & (high > 0), 0, mean), low, high)
    whole = np.array([name == "n" for name in problem.axes], dtype=bool)
    return np.where(whole, np.maximum(low, np.minimum(np.floor(mean), high - 1)), mean)


def halves(problem: Problem, boxes: Array, decisions: Array) -> Array:
    """The two halves of each box that is not closed. Together they cover it."""
    boxes, axes = boxes[decisions != CLOSED], decisions[decisions != CLOSED]
    rows = np.arange(len(boxes))
    middle = middles(problem, boxes)[rows, axes]
    whole = np.array(problem.axes, dtype=str)[axes] == "n"
    children = np.repeat(boxes, 2, axis=0)
    children[2 * rows, 1, axes] = middle
    children[2 * rows + 1, 0, axes] = np.minimum(middle + whole, boxes[rows, 1, axes])
    return children


def sufficient_claims(problem: Problem) -> tuple[Comparison, ...]:
    """`tv <= f*gap_norm` is an equality at a gap of 0, so there `tv_slope <= f` is shown for it."""
    gap = [problem.ranges.get(name) for name in ("dx", "dv")]
    if not all(part and part.low <= 0 <= part.high for part in gap):
        return problem.claims
    links = []
    for link in problem.claims:
        factor = _per_gap_norm(link.right) if link.relation == "<=" else None
        slope = _SLOPES.get(link.left)
        links.append(Comparison(slope, "<=", factor) if slope and factor else link)
    return tuple(links)


def _per_gap_norm(formula: Formula) -> Formula | None:
    match formula:
        case Name("gap_norm"):
            return ONE
        case Apply("*" | "/" as operator, (first, second)) if rest := _per_gap_norm(first):
            return Apply(operator, (rest, second))
        case Apply("*", (first, second)) if rest := _per_gap_norm(second):
            return Apply("*", (first, rest))
    return None


def close(problem: Problem, boxes: Array) -> tuple[Array, Array]:
    """Which boxes surely satisfy the claim wherever the hypotheses hold; and each axis's blame."""
    with np.errstate(all="ignore"):
        sheet = BoxSheet.over(problem, boxes[:, 0], boxes[:, 1])
        outside, defined = np.zeros(len(boxes), bool), np.ones(len(boxes), bool)
        blame, edges = np.zeros((len(boxes), len(problem.axes))), []
        for relation, left, right in enclose_links(sheet, problem.hypotheses):
            true, false = decide(relation, left, right)
            outside, defined = outside | false, defined & left.known & right.known
            blame += ~true[:, None] * _blame(left, right, 0.05)
            if relation != "!=":
                edges.append(room(right, left))
        holds = defined
        for relation, left, right in enclose_links(sheet, sufficient_claims(problem)):
            true = decide(relation, left, right)[0]
            for edge in edges if relation != "==" else ():
                true |= _holds_inside(room(left, right), edge)
            holds = holds & true
            blame += ~true[:, None] * _blame(left, right, 0.15)
    return outside | holds, blame


def _blame(left: Enclosure, right: Enclosure, slope_weight: float) -> Array:
    both = left.blame + right.blame + slope_weight * np.abs(left.slopes - right.slopes)
    # While the larger side may be 0, narrowing a positive smaller side cannot help.
    hopeless = (left.low > 0) & (right.low <= 0) & (right.high > 0)
    return np.where(hopeless[:, None], right.blame + 0.1 * both, both)


def _holds_inside(claim: tuple[Array, Array], edge: tuple[Array, Array]) -> Array:
    """Whether at each point the claim holds or a hypothesis fails, by a Lagrange multiplier.

    Each is implied by a linear function being positive. If a positive combination of the two is
    positive on the whole box, then one of them is at each point.
    """
    (spare, slopes), (excess, normal) = claim, edge
    shown = np.zeros(len(spare), bool)
    for weight in (-slopes / normal).T:
        combined = np.abs(slopes + weight[:, None] * normal).sum(axis=1)
        sizes = np.abs(spare) + np.abs(slopes).sum(axis=1)
        sizes += weight * (np.abs(excess) + np.abs(normal).sum(axis=1))
        shown |= (weight > 0) & (spare + weight * excess - combined > 4 * PAD * sizes)
    return shown
