"""What one step cannot show: memory, consecutive steps, a restart, and the setters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise

import numpy as np

from kinverify.verify.auditing.checks.small_steps import STEP_FOR_ORDER, noise_of_order
from kinverify.verify.auditing.diagnose.causes import explain
from kinverify.verify.auditing.diagnose.symptoms import limit_in_words
from kinverify.verify.auditing.identify.comparison import departures, departures_between
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.probe.measurements import Measurement, StepLaw, tolerance_for
from kinverify.verify.auditing.probe.prober import RUNAWAY, Prober
from kinverify.verify.auditing.probe.settings import WIDEST, ProbeSetting
from kinverify.verify.auditing.probe.subjects import RESTART, SETTABLE, STEP, Action, Change
from kinverify.verify.auditing.results import AuditFinding, ProbeMethod

_LONG_RUN = 256
_RESTART_SAMPLES = 900
_FACTORS = {"h": 0.5, "gamma": 1.7, "kT": 0.4}
# Steps compose as affine maps only while the uniform of a random step is held.
_HELD_UNIFORM = 0.37
# Times coordinates. A carried draw correlates neighbouring steps by 0.4 or more, and chance
# passes half of that with a probability of 1e-20.
_CORRELATED_STEPS = 2_400


def _held_uniform(prober: Prober) -> float | None:
    return _HELD_UNIFORM if prober.is_random else None


def carries_memory(prober: Prober, setting: ProbeSetting) -> bool:
    """Whether two steps are anything but one step twice."""
    one, two = (prober.measure(setting, steps, uniform=_held_uniform(prober)) for steps in (1, 2))
    twice = replace(one.kernel.then(one.kernel), transition_slack=1e-4, noise_slack=1e-4)
    if two.noise_is_exact or not two.agrees(twice):
        return not two.agrees(twice) and not (prober.is_random and not two.noise_is_exact)
    steps = _CORRELATED_STEPS // setting.dimension
    states = prober.chain(setting, steps)
    if not np.abs(states).max() < RUNAWAY:
        return False
    noise = (states[1:] - states[:-1] @ one.kernel.transition.T)[:, -setting.dimension :]
    noise = noise - noise.mean(axis=0)
    return bool(abs(np.sum(noise[1:] * noise[:-1])) > 0.2 * np.sum(noise**2))


def has_lasting_memory(prober: Prober, setting: ProbeSetting) -> bool:
    """A carried force or draw soon settles, so that later short steps all have one mean."""
    if not (prober.has_memory and prober.subject.takes("h")):
        return False
    short = setting.with_step(0.03)
    runs = [prober.attempt(short, steps, _held_uniform(prober)) for steps in (4, 5, 6)]
    laws = [found.kernel for found in runs if isinstance(found, Measurement)]
    if len(laws) < len(runs):
        return False
    fifth, sixth = (later.after(earlier).transition for earlier, later in pairwise(laws))
    rounding = 8 * tolerance_for(prober.epsilon, short)
    return bool(np.abs(sixth - fifth).max() > max(1e-5, rounding))


def optional_methods(prober: Prober, setting: ProbeSetting) -> dict[str, bool]:
    """Which of `restart` and the setters an integrator has."""
    if not prober.subject.is_stateful:
        return {}
    integrator = prober.start(setting, prober.point(setting.size)).integrator
    names = [RESTART, *(f"set_{name}" for name in SETTABLE)]
    return {name: callable(getattr(integrator, name, None)) for name in names}


def changes(methods: dict[str, bool], setting: ProbeSetting) -> Iterator[Change]:
    for name in SETTABLE:
        if methods.get(f"set_{name}") and getattr(setting, name):
            yield Change(name, getattr(setting, name) * _FACTORS[name])


@dataclass(frozen=True)
class Sequences:
    """Each short run must be what its steps make it."""

    prober: Prober
    setting: ProbeSetting
    # The scheme that the code is, or else the diffusion that it tends to.
    reference: ReferenceStep
    is_named: bool
    samples: int

    def findings(self, methods: dict[str, bool]) -> Iterator[AuditFinding]:
        if found := self._check("consecutive", "over three steps", STEP, STEP, STEP):
            yield found
            return
        if methods.get(RESTART) and (
            found := self._check("restart", "after a restart", STEP, RESTART, STEP)
        ):
            yield found
        for change in changes(methods, self.setting):
            kind, when = f"set_{change.name}", f"after set_{change.name}({change.value:.6g})"
            found = None
            if not self.prober.has_memory:
                found = self._check(kind, when, change, STEP)
                found = found or self._check(kind, f"{when} in mid-run", STEP, change, STEP)
            if self.prober.has_memory or not (self.is_named or self._one_step(self.setting)[1]):
                found = found or self._in_the_limit(kind, change.name)
            if found:
                yield found

    def _check(self, kind: str, when: str, *actions: Action) -> AuditFinding | None:
        prober, steps = self.prober, actions.count(STEP)
        if prober.has_memory and not self.is_named and RESTART not in actions:
            # Any memory is allowed, so only the order can judge it.
            return None
        # A restart may rewind the real generator, which injected noise would hide.
        is_real = RESTART in actions
        samples = max(self.samples, is_real * _RESTART_SAMPLES // self.setting.dimension)
        measure = partial(prober.measure, self.setting, uniform=_held_uniform(prober))
        found = measure(actions, samples=samples, always_sample=is_real)
        found = replace(found, epsilon=found.epsilon * steps)
        if not self.is_named and RESTART in actions:
            unbroken = measure(steps, samples=self.samples)
            expected = unbroken.kernel
            findings = departures_between(
                found, unbroken, "that of an unbroken run", prober.criteria
            )
        elif prober.has_memory:
            expected = self.reference.law(self.setting, found.epsilon, steps)
            findings = departures(found, expected, str(self.reference), prober.criteria)
        else:
            expected, knows_noise = self._composed(actions)
            found = found if knows_noise else replace(found, noise_is_exact=False, residuals=None)
            findings = departures(found, expected, "that of separate steps", prober.criteria)
        if not findings:
            return None
        return AuditFinding(
            kind, f"{when}, {self._cause(found, expected, actions)} ({findings[0]})"
        )

    def _in_the_limit(self, kind: str, name: str) -> AuditFinding | None:
        """What memory holds at a change may rightly be of either side of it, so it must settle."""
        short = self.setting.with_step(STEP_FOR_ORDER[1])
        change = Change(name, getattr(short, name) * _FACTORS[name])
        before, final = (STEP, change), change.applied_to(short)
        settled = self.prober.in_mid_run(short, before if self.prober.has_memory else (change,))
        share = replace(final, h=final.h * self.reference.step_share)
        kernel = settled.kernel.heated(_heat(short, final))
        seen = limit_in_words(replace(settled, setting=share, kernel=kernel), within=0.1)
        if seen:
            return AuditFinding(kind, f"after set_{name}, a short step has {seen}")
        if settled.noise_is_exact or not short.gamma:
            return None
        limit = replace(DIFFUSION, step_share=self.reference.step_share)
        steps = max(self.samples, 15_000 // min(short.dimension, WIDEST))
        findings, _ = noise_of_order(self.prober, short, limit, 1, steps, before)
        return AuditFinding(kind, f"after set_{name}, {findings[0]}") if findings else None

    def _one_step(self, setting: ProbeSetting) -> tuple[StepLaw, bool]:
        """And whether its noise is known."""
        if self.is_named:
            return self.reference.law(setting, self.prober.epsilon), True
        found = self.prober.measure(setting, uniform=_held_uniform(self.prober))
        return found.kernel, found.noise_is_exact

    def _composed(self, actions: Sequence[Action]) -> tuple[StepLaw, bool]:
        setting, laws, knows_noise = self.setting, [], True
        for action in actions:
            if isinstance(action, Change):
                setting = action.applied_to(setting)
            elif action == STEP:
                law, knows_noise = self._one_step(setting)
                laws.append(law.heated(1 / _heat(self.setting, setting)))
        return reduce(StepLaw.then, laws), knows_noise

    def _cause(self, found: Measurement, expected: StepLaw, actions: Sequence[Action]) -> str:
        change = actions[0]
        if isinstance(change, Change):
            if not departures(found, self._one_step(self.setting)[0], "", self.prober.criteria):
                return f"the change of {change.name} is ignored"
            setting = change.applied_to(self.setting)
            after = replace(
                found, setting=setting, kernel=found.kernel.heated(_heat(self.setting, setting))
            )
            explanation = explain([after], self.reference) if self.is_named else None
            cause = str(explanation) if explanation and explanation.is_cause else None
            if found.transition_agrees(expected):
                return f"the noise does not follow: {cause or 'only the mean does'}"
            return cause or "the step is wrong"
        if self.prober.has_memory and RESTART in actions:
            return "the run does not go on as it would have: is its memory dropped or redrawn?"
        if not found.transition_agrees(expected):
            return "the mean is wrong: is a cached force stale, or never computed?"
        if self.prober.has_memory:
            return "the noise is wrong: is each draw carried to the next step, and used there once?"
        return "the noise is wrong: is a draw reused, skipped or rescaled?"


def _heat(first: ProbeSetting, later: ProbeSetting) -> float:
    """What turns a variance in the first setting's thermal units into the later one's."""
    return float(first.units[0] / later.units[0]) ** 2


def later_steps(prober: Prober, setting: ProbeSetting) -> Iterator[AuditFinding]:
    """With every draw the same, a long run must obey one linear recurrence throughout."""
    if prober.method is not ProbeMethod.INJECTION or prober.accepting is not None:
        return
    states, uniform = [prober.point(setting.size)], _held_uniform(prober)
    run = prober.start(setting, states[0], prober.injecting(np.broadcast_to(1.0, 2**40), uniform))
    while len(states) <= _LONG_RUN and np.abs(states[-1]).max() < RUNAWAY**4:
        states.append(run.step())
    # Memory that is a function of the state and the draws is the same after any first step.
    path, step = np.array(states), prober.in_mid_run(setting, uniform=uniform)
    settled = len(step.opening)
    step = replace(step, epsilon=1e3 * prober.epsilon) if settled else step
    noise = np.abs(path[1:] - path[:-1] @ step.kernel.transition.T)[settled:]
    sizes = np.maximum.accumulate(np.abs(path).sum(axis=1))[1 + settled :]
    errors = np.abs(noise - noise[0]).max(axis=1)
    wrong = np.flatnonzero(errors > 4 * step.tolerance * (1 + sizes))
    # Longer memory breaks the recurrence at once, and is no fault.
    for index in wrong[: 0 if settled and len(wrong) and wrong[0] <= 2 else 1]:
        yield AuditFinding(
            "later-steps",
            f"step {settled + index + 1} of a run differs from the first by {errors[index]:.2g} "
            "thermal units: is something removed, rescaled or recomputed every so many steps?",
        )
