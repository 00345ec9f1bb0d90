"""Soundness: an enclosure holds the value that Arb gives, at every point of its box."""

from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx

from kinverify import Bound
from kinverify.model.formulas import Name
from kinverify.model.schemes import read_scheme
from kinverify.numeric.arithmetic.rounded import UndefinedError
from kinverify.verify.bounds.evaluate.boxes import BoxSheet
from kinverify.verify.bounds.evaluate.points import PointSheet
from kinverify.verify.bounds.search.fitted_region import FittedRegion

MODEL = {
    "gamma": [1e-3, 1e3],
    "h": [1e-4, 3],
    "n": [1, 10**5],
    "alpha": [-10, 10],
    **{name: [-2, 2] for name in ("dx", "dv", "x0", "v0")},
    "L": [0, 100],
}
FUNCTIONS = "exp expm1 log log1p sqrt abs erf erfc sin cos tan atan sinh cosh tanh floor ceil"
FORMULAS = [
    *(f"{name}(x*y)" for name in FUNCTIONS.split()),
    *("x + y", "x - y + x*y", "1/x - 1/y", "x^3 - y^2", "y^(2/3)", "y^x", "y^-1.5", "pi*y - x"),
    *("max(x, y, 1)", "min(x*y, 1/y)", "exp(-1e6*y) + exp(-2e6*y)", "exp(1e4*y) - exp(9e3*y)"),
    *("erf(1e-400*x)", "log(1e-400*y)", "(1 + y*1e-9)^1000", "1 - exp(-y)", "x*0", "x^0"),
]
QUANTITIES = "tv energy w2 tv_slope spectral_radius var_x var_v cov_xv w2_target kl_target one_shot"


def escapes(formula, scheme, ranges, count, seed=0, shrink=1.0, bits=700, **entries):
    """How many sampled values lie outside their enclosure, and how many were compared."""
    bound = Bound(scheme=scheme, claim="f <= f", define={"f": formula}, ranges=ranges, **entries)
    problem, generator = bound.problems[0], np.random.default_rng(seed)
    region = FittedRegion(problem)
    centres = region.sample(count, generator)[-count:]
    widths = 10 ** generator.uniform(-5, -0.5, (len(centres), 1)) * generator.random(centres.shape)
    lows, highs = region.from_unit(centres - widths), region.from_unit(centres + widths)
    shares = generator.choice([0, 1, 0.3, 0.5], centres.shape)
    points = np.clip(region.clipped(lows + shares * (highs - lows)), lows, highs)
    with np.errstate(all="ignore"):
        sheet = BoxSheet.over(problem, lows, highs)
        over_boxes = sheet.enclose(Name("f"))
        at_points = BoxSheet.at(problem, points).enclose(Name("f"))
    outside = compared = 0
    with ctx.workprec(bits):
        for row, point in enumerate(points):
            places = []
            for axis, name in enumerate(problem.axes):
                variable = sheet.names[name]
                slope = variable.slopes[row, axis]
                centre = arb(variable.low[row]) * arb(2) ** int(variable.scale[row])
                places.append((arb(point[axis]) / centre).log() / slope if slope else 0)
            exact = dict(zip(problem.axes, map(Fraction, point), strict=True))
            for enclosure, where in ((over_boxes, exact), (at_points, region.exact(point))):
                if not enclosure.known[row]:
                    continue
                exact_sheet = PointSheet(problem, where)
                try:
                    value = exact_sheet.lift(exact_sheet.named("f"))
                except UndefinedError:
                    outside += 1
                    continue
                terms = zip(enclosure.slopes[row], places, strict=False)
                law = sum((arb(slope) * place for slope, place in terms), arb(0)).exp()
                factor = value / law / arb(2) ** int(enclosure.scale[row])
                low, high = enclosure.low[row], enclosure.high[row]
                outside += factor < low or factor > arb(high) - (1 - shrink) * (high - low)
                compared += 1
    return outside, compared


@pytest.mark.parametrize("formula", FORMULAS)
def test_functions_are_enclosed(formula):
    outside, compared = escapes(formula, None, {"x": [-30, 30], "y": [1e-20, 20]}, 120)
    assert outside == 0 and compared > 40


@pytest.mark.parametrize(
    "quantity", [*QUANTITIES.split(), "tv_slope_lipschitz", "contraction(2,1,1)"]
)
def test_quantities_of_obabo_are_enclosed(quantity):
    outside, compared = escapes(quantity, "OBABO", MODEL, 12 if quantity == "one_shot" else 60)
    assert outside == 0 and compared > 5


SCHEMES = [
    "BAOAB",
    "exact",
    "EM",
    "SES",
    "SVV",
    "UBU",
    "GJF",
    "overdamped",
    "BBK",
    "LM",
    "Kolmogorov",
]


@pytest.mark.extended
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_kind_of_scheme_is_enclosed(scheme):
    outside, compared = escapes("tv_slope + w2", scheme, MODEL, 60)
    assert outside == 0 and compared > 30


@pytest.mark.extended
@pytest.mark.parametrize("scheme", SCHEMES[:-1])
@pytest.mark.parametrize("quantity", QUANTITIES.split()[:-1])
def test_every_quantity_of_every_scheme_is_enclosed(scheme, quantity):
    if quantity not in ("var_v", "cov_xv") or "v" in read_scheme(scheme).state:
        outside, compared = escapes(quantity, scheme, MODEL, 150, seed=1)
        assert outside == 0 and compared > 5


@pytest.mark.parametrize(
    "scheme",
    ["BBK", *(pytest.param(s, marks=pytest.mark.extended) for s in ("exact", "BAOAB", "LM"))],
)
@pytest.mark.parametrize(
    "formula",
    [
        "w2_target",
        "w2_target_x",
        "kl_target",
        "tv_target",
        "tv_stationary(n=n - 1)",
        "moment_xx(n=n - 1)",
    ],
)
def test_laws_from_a_gaussian_start_are_enclosed(scheme, formula):
    ranges = MODEL | {"n": [1, 3000], "alpha": [0.01, 10], "s": [0, 3], "d": [1, 50]}
    entries = {"start": {"x": "normal(x0, s)"}, "potential": {"dimension": "d"}}
    count, bits = (12, 120) if formula.startswith("tv") else (30, 700)
    outside, compared = escapes(formula, scheme, ranges, count, bits=bits, **entries)
    assert outside == 0 and compared > 3


def test_an_enclosure_that_is_too_narrow_is_noticed():
    assert escapes("x + y", None, {"x": [1, 30], "y": [1, 20]}, 120, shrink=0.5)[0] > 0
