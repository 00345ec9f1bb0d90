"""A recorded formula, played in floats, must stay within its own error bound."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx

from kinverify.model.arithmetic import FORCED_DRIFT, MEAN_DECAY, POSITION_SPREAD
from kinverify.numeric.arithmetic.balls import BALLS
from kinverify.numeric.arithmetic.error_floats import play_in_floats
from kinverify.numeric.arithmetic.matrices import Matrix
from kinverify.numeric.arithmetic.tracing import Tracer

POINTS = 300
FORMULAS = {
    "cancellation": lambda _, a, b, n: (1 + a) * (1 + b) - 1 - a - b,
    "quotient": lambda _, a, b, n: (1 + a) / (3 - b) - _.number(Fraction(1, 3)),
    "signs": lambda _, a, b, n: -a * -b + -(a - b) * -1 + 0 * a - a**-2,
    "whole powers": lambda _, a, b, n: (1 + a / 10**7) ** 999_999 * b**0,
    "root": lambda _, a, b, n: _.sqrt(1 + a * a) - 1,
    "exp": lambda _, a, b, n: _.exp(a) - 1,
    "log": lambda _, a, b, n: _.function("log", 1 + a * a),
    "power": lambda _, a, b, n: _.nth_power(a - 1, n),
    "waves": lambda _, a, b, n: _.function("sin", a) * _.function("cos", b),
    "atan and erf": lambda _, a, b, n: _.function("atan", a) + _.function("erf", b),
    "mean decay": lambda _, a, b, n: _.relaxation(MEAN_DECAY, a * a),
    "forced drift": lambda _, a, b, n: _.relaxation(FORCED_DRIFT, a * a),
    "position spread": lambda _, a, b, n: _.relaxation(POSITION_SPREAD, a * a),
    "squaring": lambda _, a, b, n: _.power(Matrix(1 + a / 999, b, 0 * a, 1 - b / 999), n).xv,
}


def played(formula, inputs):
    tracer = Tracer(3, 64)
    tape = tracer.tape(formula(tracer, *tracer.inputs))
    return play_in_floats(tape, inputs, np.arange(len(inputs)))[0]


@pytest.mark.parametrize("doubt", [0, 1e-15, 1e-6])
@pytest.mark.parametrize("name", FORMULAS)
def test_the_error_bound_holds_the_true_value(name, doubt):
    rng, inputs = np.random.default_rng(3), np.zeros((POINTS, 3, 3))
    inputs[:, :2, 0] = rng.normal(size=(POINTS, 2)) * 10 ** rng.uniform(-9, 1, (POINTS, 2))
    inputs[:, :2, 2] = doubt * abs(inputs[:, :2, 0])
    inputs[:, 2, 0] = rng.integers(1, 200, POINTS)
    values, errors = played(FORMULAS[name], inputs)
    assert np.isfinite(errors).all()
    assert np.median(errors / abs(values)) < max(1e-12, 1e6 * doubt) or name == "cancellation"
    with ctx.workprec(400):
        for point, value, error in zip(inputs.tolist(), values, errors, strict=True):
            a, b = (
                arb(mid) + arb(radius) * int(rng.choice([-1, 1])) for mid, _, radius in point[:2]
            )
            truth = FORMULAS[name](BALLS, a, b, int(point[2][0]))
            assert abs(truth - value) <= 1.01 * error + 1e-100


@pytest.mark.parametrize(
    "formula",
    [
        lambda _, a, b, n: 1 / a,
        lambda _, a, b, n: _.sqrt(a),
        lambda _, a, b, n: _.function("log", a),
        lambda _, a, b, n: _.where_positive(b, [a], "") * b + 1,
        lambda _, a, b, n: _.exp(-1 / a**2),
        lambda _, a, b, n: _.nth_power(1 / a, n),
        lambda _, a, b, n: _.root(-_.exp(1000 * b)),
    ],
)
def test_what_may_be_undefined_is_unknown(formula):
    inputs = np.array([[[1e-20, 0, 1e-19], [1, 0, 0], [3, 0, 0]]])
    assert not np.isfinite(played(formula, inputs)[1]).any()
