"""Reading a step's kernel off a few calls: by injection, else by replay, else by sampling."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.affine import (
    Map,
    fit_affine,
    misfit,
    precision_of,
    read_affine,
    same,
)
from kinverify.verify.auditing.probe.driver import SubjectDriver
from kinverify.verify.auditing.probe.injection import normals_that_matter
from kinverify.verify.auditing.probe.measurements import (
    Measurement,
    NoiselessPath,
    StepLaw,
    tolerance_for,
)
from kinverify.verify.auditing.probe.seeding import Seeder
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.probe.subjects import STEP, Action
from kinverify.verify.auditing.probe.uniforms import UniformRole
from kinverify.verify.auditing.results import AuditFinding, ProbeError, ProbeMethod, doubt

# This many thermal units from the centre, noise that cannot be controlled is lost in rounding.
FAR = 2.0**46
# Past this many normals that matter in one run, the noise is sampled instead.
MAX_NORMALS = 2_000
RUNAWAY = 30.0
_OPENING_AMPLITUDE = 100.0
# A step that picks one of two maps by a coin is told from a fixed one but for a chance of 1e-9.
_REPEATS = 30
# Gauss-Legendre quadrature over the uniform of a random step.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


@dataclass(frozen=True)
class _Plan:
    setting: ProbeSetting
    actions: Sequence[Action]
    uniform: float | None = None


class Prober(SubjectDriver):
    """Measures one subject, by short runs from fresh starts."""

    def attempt(
        self, setting: ProbeSetting, steps: int = 1, uniform: float | None = None
    ) -> Measurement | AuditFinding:
        """A measurement, or why there is none, which is not held against the code."""
        known, method = len(self.findings), self.method
        with self.recording():
            found = self.measure(setting, steps, uniform=uniform)
        doubts, self.findings = self.findings[known:], self.findings[:known]
        self.method = method if doubts else self.method
        return doubts[0] if doubts else found

    def measure(
        self,
        setting: ProbeSetting,
        steps: int | Sequence[Action] = 1,
        *,
        samples: int = 0,
        always_sample: bool = False,
        uniform: float | None = None,
    ) -> Measurement:
        """With `samples` draws of the noise, if it cannot be read exactly or if always asked.

        A Metropolis test is made to accept, so that what is read is its proposal. The uniform of a
        random step is averaged over, unless it is given.
        """
        plan = _Plan(setting, (STEP,) * steps if isinstance(steps, int) else steps, uniform)
        start = self.point(setting.size, 1 if self.subject.takes("U") else _OPENING_AMPLITUDE)
        opening, normals = self._open(plan, start)
        if self.role is None:
            if not (self.injector.tape.uniforms_used or self.subject.takes("U")):
                self.role = UniformRole.NONE
            elif self.survey(setting) not in (UniformRole.NONE, UniformRole.OTHER):
                return self.measure(
                    setting, steps, samples=samples, always_sample=always_sample, uniform=uniform
                )
        if self.role is UniformRole.JUMPS:
            raise ProbeError(
                "not-affine",
                "the step jumps when a uniform number crosses a threshold, as with random "
                "collisions, so it has no single kernel; the invariance test covers such code",
            )
        if self.role is UniformRole.RANDOM_STEP and uniform is None:
            return _averaged([self.measure(setting, steps, uniform=u) for u in (1 + _NODES) / 2])
        found = None
        if self.method in (None, ProbeMethod.INJECTION) and normals is not None:
            found = self._inject(plan, start, opening, normals)
        if found is None and self.method is not ProbeMethod.SAMPLING:
            found = self._replay(plan)
        found = found or self._from_afar(plan)
        self.method = self.method or found.method
        if samples and (always_sample or not found.noise_is_exact) and not self.is_random:
            found = self._sampled(plan, found, samples)
            spread = np.sqrt(np.diag(found.kernel.covariance).max())
            error = np.abs(opening - found.offset - found.kernel.transition @ start).max()
            if samples >= 100 and error > 15 * spread + 10 * _OPENING_AMPLITUDE * found.tolerance:
                self._report_first_call(plan)
        return found

    def in_mid_run(
        self, setting: ProbeSetting, before: Sequence[Action] = (), uniform: float | None = None
    ) -> Measurement:
        """A step as it acts once any memory has settled, after these actions."""
        if not self.has_memory:
            return self.measure(setting, (*before, STEP), uniform=uniform)
        *opening, last = (
            self.measure(setting, (*before, *[STEP] * n), uniform=uniform) for n in (1, 2, 3)
        )
        kernel = last.kernel.after(opening[-1].kernel)
        laws = tuple(found.kernel for found in opening)
        return replace(last, kernel=kernel, opening=laws, epsilon=8 * last.epsilon)

    def path(self, setting: ProbeSetting, steps: int) -> NoiselessPath:
        """Steps whose normals are 0 or, failing that, negligible, under a cubic force."""
        amplitude = 1.0 if self.method is ProbeMethod.INJECTION else FAR
        plan = _Plan(setting.anharmonic(amplitude), (STEP,) * steps)
        start = setting.cubic_start

        def end(uniform: float | None = None) -> Floats:
            rng = self._real
            if self.method is ProbeMethod.INJECTION:
                rng = self.injecting(np.broadcast_to(0.0, 2**40), uniform)
            elif self._seeder and self._held_seed is not None:
                rng = self._seeder.seed(self._held_seed)
            return self._run(plan, amplitude * start, rng) / amplitude

        is_averaged = self.role is UniformRole.RANDOM_STEP
        mean = _WEIGHTS / 2 @ [end(u) for u in (1 + _NODES) / 2] if is_averaged else end()
        return NoiselessPath(setting.anharmonic(), start, mean, steps, self.epsilon)

    def _run(self, plan: _Plan, state: Floats, rng: np.random.Generator) -> Floats:
        run = self.start(plan.setting, state, rng)
        run.perform(plan.actions[:-1])
        return run.step()

    def _open(self, plan: _Plan, start: Floats) -> tuple[Floats, Floats | None]:
        """The first call, which no warm-up may hide, and the normals that it drew."""
        if self.method in (None, ProbeMethod.INJECTION):
            try:
                end = self._run(plan, start, self.injecting(None, plan.uniform))
                return end, self.injector.tape.normals
            except ProbeError:
                # Code that fails on it twice may only object to a generator that is not NumPy's.
                if self.method or not self._fails(plan, start):
                    raise
        return self._run(plan, start, self._real), None

    def _fails(self, plan: _Plan, start: Floats) -> bool:
        with suppress(ProbeError):
            self._run(plan, start, self.injecting(None, plan.uniform))
            return False
        return True

    def _report_first_call(self, plan: _Plan) -> None:
        message = (
            f"the first call at {plan.setting} differs from later calls with the same input: it "
            "uses a force, a coefficient or noise that was never computed, or is left from before"
        )
        self.findings.append(AuditFinding("first-step", message))

    def _inject(
        self, plan: _Plan, start: Floats, first: Floats, normals: Floats
    ) -> Measurement | None:
        size = plan.setting.size

        def run(state: Floats, normals: Floats) -> Floats:
            return self._run(plan, state, self.injecting(normals, plan.uniform))

        second = run(start, normals)
        if self.injector.tape.used != len(normals):
            return None
        run(self.point(size), self.point(len(normals)))
        # Draws of few values, such as signs, repeat by chance.
        if not all(
            same(second, run(start, normals)) for _ in range(1 if self.method else _REPEATS)
        ):
            return None
        nudges = self.point(len(normals), 3.0)
        active = normals_that_matter(partial(run, start), normals, nudges, MAX_NORMALS)
        if len(active) > MAX_NORMALS:
            return None

        def respond(inputs: Floats) -> Floats:
            values = np.zeros_like(normals)
            values[active] = inputs[size:]
            return run(inputs[:size], values)

        self._gauge_precision(respond, size + len(active))
        silence = np.zeros(len(active))
        offset, transition, error = self._affine(
            lambda state: respond(np.concatenate([state, silence])), plan
        )
        if error:
            raise self._not_affine(plan, error)
        base = self.point(size, 0.25)
        steps = np.vstack([silence, np.eye(len(active))])
        ends = np.array([respond(np.concatenate([base, step])) for step in steps])
        noise = (ends[1:] - ends[0]).T
        trials = np.array([self.point(size + len(active), scale) for scale in (0.1, 1, 1, 5)])
        outputs = np.array([respond(trial) for trial in trials])
        if misfit(offset, np.hstack([transition, noise]), trials, outputs) > self._limit(plan):
            cause = "are they clipped, or do they multiply the state?"
            self._doubt(f"the step is not affine in the normals that it draws: {cause}")
            return None
        if not same(first, second):
            self._report_first_call(plan)
        return self._found(plan, ProbeMethod.INJECTION, transition, (offset, noise))

    def _replay(self, plan: _Plan) -> Measurement | None:
        size = plan.setting.size
        start = self.point(size, 0.25)
        seeder = self._seeder = self._seeder or Seeder(
            self.subject.code, lambda: self._run(plan, start, self._real.spawn(1)[0])
        )
        seed, other, more = map(int, self.points.integers(2**62, size=3))
        seed = self._held_seed or seed

        def run(state: Floats, seed: int = seed) -> Floats:
            return self._run(plan, state, seeder.seed(seed))

        first = run(start)
        run(self.point(size), other)
        if not same(first, run(start)):
            return None
        self._gauge_precision(run, size)
        _, transition, error = self._affine(run, plan)
        for _ in range(1 if self.method else _REPEATS):
            other += 1
            trials = np.array([self.point(size) for _ in range(2)])
            ends = np.array([run(trial, other) for trial in trials])
            shift = ends[0] - transition @ trials[0]
            if error or misfit(shift, transition, trials, ends) > self._limit(plan):
                if error or (
                    not self.is_random and self._affine(partial(run, seed=other), plan)[2]
                ):
                    self._doubt(
                        "with its seed fixed the step is not an affine map of its state: if it is "
                        "not meant to be one, ask for the invariance test"
                    )
                    return None
                self._held_seed = seed
                return self._found(plan, ProbeMethod.REPLAY, transition)
        # The noise too is exact, if it is linear in the normals that the seeds are known to give.
        if drawn := seeder.normals_and_ends(partial(self._run, plan, start), more, MAX_NORMALS):
            offset, noise = fit_affine(*drawn)
            if misfit(offset, noise, *drawn) <= self._limit(plan):
                offset -= transition @ start
                return self._found(plan, ProbeMethod.REPLAY, transition, (offset, noise))
        return self._found(plan, ProbeMethod.REPLAY, transition)

    def _from_afar(self, plan: _Plan) -> Measurement:
        def run(state: Floats) -> Floats:
            return self._run(plan, FAR * state, self._real) / FAR

        try:
            self._gauge_precision(run, plan.setting.size)
            _, transition, error = self._affine(run, plan)
        except ProbeError as failure:
            message = f"the step does not replay, and far from the well's centre {failure}"
            raise ProbeError("probe", message, conclusive=False) from failure
        if not error:
            return self._found(plan, ProbeMethod.SAMPLING, transition)
        start = self.point(plan.setting.size)
        ends = [run(start) for _ in range(100)]
        if same(ends[-1], ends[-2]) and not same(ends[0], ends[-1]):
            raise ProbeError(
                "hidden-state",
                "the result depends on earlier calls, not only on the state: is a force cached "
                "from the last call's position? Code that keeps its state is audited as a class",
            )
        raise self._not_affine(plan, error)

    def _sampled(self, plan: _Plan, found: Measurement, samples: int) -> Measurement:
        """Single steps are taken one after another, so that noise shared between them shows."""
        is_chain = len(plan.actions) == 1 and not self.has_memory
        starts, ends = np.empty((2, samples, plan.setting.size))
        run = None
        for row in range(samples):
            if run is None or not is_chain or np.abs(ends[row - 1]).max() > RUNAWAY:
                starts[row] = self.point(plan.setting.size)
                run = self.start(plan.setting, starts[row])
                run.perform(plan.actions[:-1])
            else:
                starts[row] = ends[row - 1]
            ends[row] = run.step()
        residuals = ends - starts @ found.kernel.transition.T
        if found.noise_is_exact:
            return replace(found, residuals=residuals)
        kernel = StepLaw(found.kernel.transition, np.atleast_2d(np.cov(residuals.T)))
        return replace(found, kernel=kernel, offset=residuals.mean(axis=0), residuals=residuals)

    def _gauge_precision(self, respond: Map, size: int) -> None:
        self._epsilon = self._epsilon or precision_of(respond, size, self.point)

    def _limit(self, plan: _Plan) -> float:
        return 4 * len(plan.actions) * tolerance_for(self.epsilon, plan.setting)

    def _affine(self, respond: Map, plan: _Plan) -> tuple[Floats, Floats, float]:
        """The offset, the matrix, and the misfit elsewhere if that is more than rounding."""
        offset, matrix, error = read_affine(respond, plan.setting.size, self.point)
        return offset, matrix, error if error > self._limit(plan) else 0.0

    def _not_affine(self, plan: _Plan, error: float) -> ProbeError:
        return ProbeError(
            "not-affine",
            f"on a quadratic potential the step is not an affine map of its state (off by "
            f"{error:.2g} at {plan.setting}): look for clipping, wrapping or rescaling. If it has "
            "an accept-reject step, name its scheme or ask for the invariance test",
        )

    def _doubt(self, message: str) -> None:
        self.findings.append(doubt("not-affine", message))

    def _found(
        self,
        plan: _Plan,
        method: ProbeMethod,
        transition: Floats,
        noise: tuple[Floats, Floats] | None = None,
    ) -> Measurement:
        """The noise, if it was read, is an offset and the effect of each normal."""
        offset, columns = noise or (np.zeros(len(transition)), np.zeros_like(transition))
        kernel = StepLaw(transition, columns @ columns.T)
        return Measurement(plan.setting, method, self.epsilon, kernel, offset, noise is not None)


def _averaged(at_nodes: Sequence[Measurement]) -> Measurement:
    """The first two moments of a random step, which is a mixture of affine maps."""

    def mean(values: Sequence[Floats]) -> Floats:
        return np.tensordot(_WEIGHTS / 2, values, 1)

    if not all(found.is_centred and found.noise_is_exact for found in at_nodes):
        message = "uniforms set both the step's coefficients and its noise, which cannot be read"
        raise ProbeError("probe", message, conclusive=False)
    transition = mean([found.kernel.transition for found in at_nodes])
    spread = mean([(found.kernel.transition - transition) ** 2 for found in at_nodes]).max()
    kernel = StepLaw(transition, mean([found.kernel.covariance for found in at_nodes]))
    return replace(at_nodes[0], kernel=kernel, spread=float(spread))
