"""Fitting a faulty kernel with a scheme and one slip: scaled parameters, or a wrong sub-step."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from kinverify.model.flows import LETTERS, Flow, Stage, is_absent
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import FLOATS, Floats
from kinverify.verify.auditing.identify.stepping import advance, fresh_memory, in_turn, linear_law
from kinverify.verify.auditing.probe.coordinates import CoordinateKernel

DRIFT, FORCE, FRICTION, NOISE = "drift", "force", "friction", "noise variance"
_TERMS = {
    "x_from_v": "drift",
    "x_from_force": "force on x",
    "v_from_v": "damping factor",
    "v_from_force": "kick",
}
_NOISE_TERMS = ("var_x", "cov_xv", "var_v")

# From the friction, the step and the factors: the stages, and the factors on force and on noise.
Stages: TypeAlias = Callable[..., tuple[Sequence[Stage[Floats]], Floats | float, Floats | float]]


@dataclass(frozen=True)
class Hypothesis:
    """A scheme with a slip, which is the scheme itself when all the factors are 1."""

    scheme: Scheme
    stages: Stages
    # The factors that move the mean, then perhaps one on which only the covariance depends.
    factors: tuple[str, ...] = ()
    noise_factor: str | None = None
    # A slip that has no size.
    slip: str | None = None
    # The stage that uses the force at the start of the step, and whether all share their draws.
    stale: int | None = None
    shares_draws: bool = False

    @property
    def is_rescaling(self) -> bool:
        return self.noise_factor == NOISE

    def law(
        self,
        gamma: float,
        h: float,
        stiffness: Floats,
        *factors: Floats | float,
        noise: bool = True,
    ) -> tuple[Floats, Floats]:
        """The transition and the covariance. A factor may differ from coordinate to coordinate."""
        stages, force, heat = self.stages(gamma, h, *factors)
        dimension, visible = len(stiffness), len(self.scheme.visible)

        def step(starts: Floats, normals: Floats) -> Floats:
            if noise:
                normals = normals * np.resize(np.sqrt(np.abs(heat)), normals.shape[1])
            draw = in_turn(normals, dimension)
            parts = [starts[:, k * dimension : (k + 1) * dimension] for k in range(visible)]
            parts += fresh_memory(stages, draw)
            first = parts[0]
            for index, stage in enumerate(stages):

                def grad(x: Floats, is_stale: bool = index == self.stale) -> Floats:
                    return (first if is_stale else x) @ stiffness * force

                draw = in_turn(normals, dimension) if self.shares_draws else draw
                parts = advance(stage, self.scheme.state, parts, grad, draw if noise else None)
            return np.hstack(parts[:visible])

        normals = noise * (sum(stage.normals for stage in stages) + len(self.scheme.memory))
        return linear_law(step, visible * dimension, normals * dimension)


@dataclass(frozen=True)
class FittedFactors:
    factors: Mapping[str, float]
    # How far each factor may be from its fitted value.
    errors: Mapping[str, float]
    explains_noise: bool

    @property
    def wrong(self) -> list[str]:
        return [name for name, value in self.factors.items() if abs(value - 1) > self.errors[name]]


def rescaled(scheme: Scheme) -> Hypothesis:
    if "v" not in scheme.visible:
        usual = partial(scheme.stages, arithmetic=FLOATS)
        return Hypothesis(scheme, lambda gamma, h, *rest: (usual(gamma, h), *rest), (FORCE,), NOISE)
    return Hypothesis(
        scheme,
        lambda gamma, h, drift, force, friction, heat: (
            scheme.stages(gamma * friction / drift, h * drift, FLOATS),
            force / drift,
            heat,
        ),
        (DRIFT, FORCE, FRICTION),
        NOISE,
    )


def sub_step_slips(scheme: Scheme) -> Iterator[Hypothesis]:
    if len(scheme.visible) == 1:
        # Its one sub-step has no slip that a rescaling does not cover.
        return
    usual = cache(partial(scheme.stages, arithmetic=FLOATS))

    def edited(index: int, edit: Callable[..., Stage[Floats]]) -> Stages:
        def stages(
            gamma: float, h: float, *factor: float
        ) -> tuple[list[Stage[Floats]], float, float]:
            changed = list(usual(gamma, h))
            changed[index] = edit(changed[index], gamma, h, *factor)
            return changed, 1.0, 1.0

        return stages

    plain = Hypothesis(scheme, lambda gamma, h: (usual(gamma, h), 1.0, 1.0))
    yield replace(plain, slip="one draw shared by its sub-steps", shares_draws=True)
    steps = zip(scheme.flows, scheme.shares, scheme.form, strict=True)
    for index, (flow, share, stage) in enumerate(steps):
        name = f"sub-step {index + 1} ({flow.letter})"
        if stage.uses_force:
            slip = f"a stale force in {name}, taken where the step began"
            yield replace(plain, slip=slip, stale=index)
        for term, words in _TERMS.items():
            if not isinstance(getattr(stage, term), int):
                scaled = edited(index, partial(_with_scaled, (term,)))
                yield Hypothesis(scheme, scaled, (f"{words} of {name}",))
        if not is_absent(stage.var_v):
            scaled = edited(index, partial(_with_scaled, _NOISE_TERMS))
            yield Hypothesis(scheme, scaled, noise_factor=f"{NOISE} of {name}")
            timed = edited(index, partial(_replaced, flow, float(share)))
            yield Hypothesis(scheme, timed, (f"duration of {name}",))
        for other in () if scheme.memory else LETTERS.values():
            for part in {float(share), 0.5, 1.0} if other != flow else ():
                swapped = edited(index, partial(_replaced, other, part))
                yield Hypothesis(
                    scheme, swapped, slip=f"the wrong letter: {name} is {other.letter}"
                )


def _with_scaled(
    terms: Sequence[str], stage: Stage[Floats], gamma: float, h: float, factor: float
) -> Stage[Floats]:
    values = {term: getattr(stage, term) for term in terms}
    return replace(stage, **{t: factor * v for t, v in values.items() if not is_absent(v)})


def _replaced(
    flow: Flow, share: float, _: Stage[Floats], gamma: float, h: float, factor: float = 1.0
) -> Stage[Floats]:
    return flow.stage(gamma, h * share * factor, FLOATS)


def fit(hypothesis: Hypothesis, found: CoordinateKernel) -> FittedFactors | None:
    """The factors with which the hypothesis gives this mean, if any do."""
    law = partial(hypothesis.law, *found.setting.scaled, found.stiffness)
    heat = [1.0] if hypothesis.noise_factor else []

    def error(factors: Floats) -> Floats:
        gap = (law(*factors, *heat, noise=False)[0] - found.transition).ravel()
        return np.where(np.abs(gap) < 1e9, gap, 1e9)

    values = np.ones(len(hypothesis.factors))
    # A missing term has the factor 0, which a solver with relative steps may fail to reach.
    starts = [values, 0 * values] if len(values) else []
    if FRICTION in hypothesis.factors:
        starts = [*_first_guesses(found.transition, law(*values, *heat, noise=False)[0]), values]
    while np.abs(error(values)).max() > found.tolerance:
        if not starts:
            return None
        # Only code that has failed pays for importing the optimiser.
        from scipy.optimize import least_squares

        values = least_squares(error, starts.pop(0), method="lm", xtol=1e-15, max_nfev=20).x
    factors = dict(zip(hypothesis.factors, map(float, values), strict=True))
    errors = dict.fromkeys(factors, 10 * found.tolerance)
    covariance = law(*values, *heat)[1]
    if hypothesis.noise_factor:
        without = 0 * covariance if hypothesis.is_rescaling else law(*values, 0.0)[1]
        part = covariance - without
        size = np.sum(part**2)
        scale = float(np.sum(part * (found.covariance - without)) / size) if size > 1e-20 else 1.0
        covariance = without + scale * part
        factors[hypothesis.noise_factor] = scale
        errors[hypothesis.noise_factor] = 20 * found.tolerance + found.scatter * abs(scale)
    spread = np.sqrt(np.abs(np.diag(found.covariance)))
    allowance = 4 * found.tolerance * max(1.0, spread.max() ** 2)
    allowance += found.scatter * np.outer(spread, spread)
    is_explained = bool(np.all(np.abs(covariance - found.covariance) <= allowance))
    return FittedFactors(factors, errors, is_explained)


def _first_guesses(measured: Floats, expected: Floats) -> Floats:
    """The friction alone shrinks areas; the force shows in the trace and across the diagonal."""
    areas = np.linalg.det([measured, expected])
    turning = 1 - np.trace([measured, expected], axis1=1, axis2=2) / (1 + areas)
    friction, across = np.log(areas[0]) / np.log(areas[1]), measured / expected
    guesses = [[1, turning[0] / turning[1], friction], [across[0, 1], across[1, 0], friction]]
    return np.where(np.isfinite(guesses), guesses, 1.0)
