"""The roots of a polynomial whose roots are all real, simple and not zero, in balls.

Arb's general search crawls on a cluster, and a Hessian of floats such as the identity plus a
matrix of low rank has all but a few eigenvalues within 1e-16 of each other. Laguerre's method does
not, and its results are checked afterwards.
"""

from functools import lru_cache
from itertools import pairwise

from flint import arb, arb_poly, ctx

from kinverify.model.errors import InconclusiveError
from kinverify.model.precision import working_precision
from kinverify.model.progress import progress
from kinverify.numeric.arithmetic.balls import within

_MAX_BITS = 2**20


@lru_cache(maxsize=8)
def real_roots(coefficients: tuple[int, ...], accuracy: int) -> tuple[tuple[arb, ...], int]:
    """The roots from the least, and the precision at which to evaluate a polynomial at them.

    Such an evaluation cancels about as many bits as the search did, and these are allowed for.

    >>> [root.str(5, radius=False) for root in real_roots((-2, 0, 1), 64)[0]]
    ['-1.4142', '1.4142']
    """
    bits = 1 << (accuracy + 8 * len(coefficients)).bit_length()
    while bits <= _MAX_BITS:
        roots = _enclosures(coefficients, bits)
        if roots and all(3 * (bits - r.rel_accuracy_bits()) <= bits - accuracy for r in roots):
            return roots, bits
        bits *= 2
    raise InconclusiveError("the eigenvalues of the Hessian are too close to be told apart")


@lru_cache(maxsize=8)
def _enclosures(coefficients: tuple[int, ...], bits: int) -> tuple[arb, ...]:
    """Empty if this precision does not separate the roots."""
    degree, roots = len(coefficients) - 1, []
    with working_precision(bits), progress("finding the Hessian's eigenvalues", degree) as advance:
        whole = rest = arb_poly(list(coefficients))
        # By Newton's identities, the sum of the roots' squares.
        total, pairs = (whole[degree - back] / whole[degree] for back in (1, 2))
        slope, x = whole.derivative(), -(total * total - 2 * pairs).sqrt().upper()
        for _ in range(degree):
            x = _next_root(rest, x)
            # p'/p is the sum of 1/(x - root), so some root is at least this near.
            roots.append(x + within(degree * whole(x) / slope(x)))
            if not roots[-1].rel_accuracy_bits() > bits / 2:
                return ()
            rest = _deflated(rest, x)
            advance(1)
    roots.sort(key=lambda root: root.mid())
    return tuple(roots) if all(low < high for low, high in pairwise(roots)) else ()


def _next_root(polynomial: arb_poly, x: arb) -> arb:
    """An approximation to the least root, by Laguerre's steps from a point below it."""
    degree, slope = polynomial.degree(), polynomial.derivative()
    bend = slope.derivative()
    for _ in range(ctx.prec):
        if (value := polynomial(x)).contains(0):
            break
        first = slope(x).mid()
        square = (degree - 1) * ((degree - 1) * first * first - degree * value * bend(x))
        spread = square.mid().max(0).sqrt()
        step = (degree * value / (first + (spread if first > 0 else -spread))).mid()
        x = (x - step).mid()
        # Each step triples the digits, so the next would change nothing.
        if not abs(step) > abs(x) * arb(2) ** -(ctx.prec // 2):
            break
    return x


def _deflated(polynomial: arb_poly, root: arb) -> arb_poly:
    quotient = [arb(0)]
    for coefficient in polynomial.coeffs()[:0:-1]:
        quotient.append((coefficient + root * quotient[-1]).mid())
    return arb_poly(quotient[:0:-1])
