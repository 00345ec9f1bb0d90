"""Ball arithmetic (Arb): every result encloses the true value."""

from fractions import Fraction

from flint import arb, ctx, fmpq

from kinverify.model.arithmetic import Arithmetic, Relaxation, Scalar


class Balls(Arithmetic):
    """Works at flint's current precision: set it with `with ctx.workprec(bits)`."""

    def number(self, value: Fraction | int) -> Scalar:
        return arb(fmpq(value.numerator, value.denominator))

    def exp(self, z: Scalar) -> Scalar:
        return z.exp()

    def sqrt(self, z: Scalar) -> Scalar:
        return z.sqrt()

    def relaxation(self, function: Relaxation, z: Scalar) -> Scalar:
        # The function decreases, so its values at the two ends of a ball enclose all the others.
        return self._at_point(function, z.lower()).union(self._at_point(function, z.upper()))

    def _at_point(self, function: Relaxation, z: Scalar) -> Scalar:
        if z == 0:
            return self.number(function.taylor_coefficient(0))
        if not z.is_finite():
            return arb("nan")
        mantissa, exponent = z.man_exp()
        cancelled_bits = function.order * max(0, -int(mantissa.bit_length() + exponent))
        with ctx.workprec(ctx.prec + cancelled_bits + 10):
            return super().relaxation(function, z)


BALLS = Balls()
ball = BALLS.number
