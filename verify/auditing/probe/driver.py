"""Running the audited code on noise that is real, injected or replayed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import ceil
from typing import Self

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.injection import InjectingGenerator
from kinverify.verify.auditing.probe.measurements import DOUBLE
from kinverify.verify.auditing.probe.seeding import Seeder
from kinverify.verify.auditing.probe.settings import NARROW, WIDEST, Design, ProbeSetting
from kinverify.verify.auditing.probe.subjects import Action, Subject, SubjectRun
from kinverify.verify.auditing.probe.uniforms import ACCEPTING, UniformRole, role_of_uniforms
from kinverify.verify.auditing.results import AuditFinding, Criteria, ProbeError, ProbeMethod

# Further out than this, a Metropolis test may reject whatever its uniform is.
_ACCEPTED_AMPLITUDE = 1.2
# Steps times coordinates in the main sample: when it only checks the generator, and when it is
# all that is known of the noise. The other settings, and each sequence, get a share of it.
CHECKING_SAMPLES, MEASURING_SAMPLES = 12_000, 480_000
SIDE_SHARE = 1 / 32
_FEWEST_STEPS = 100


class SubjectDriver:
    """Runs one subject, and holds what an audit has learnt of it so far.

    As a context manager, it puts back the generators that it seeded.
    """

    def __init__(
        self, subject: Subject, design: Design, criteria: Criteria, seed: int, epsilon: float | None
    ) -> None:
        self.subject, self.criteria = subject, criteria
        # It narrows as the code shows a built-in parameter, or a limit to its dimension or gamma h.
        self.design = replace(design, state=subject.state)
        self._epsilon = epsilon
        self.notes: list[str] = []
        self.unchecked: list[str] = []
        # The greatest gamma h at which the code's formulas gave way to rounding.
        self.ruined = 0.0
        # What was wrong, or in doubt, about the probes themselves.
        self.findings: list[AuditFinding] = []
        # The most exact way of reading the code that works, and what it does with uniforms.
        self.method: ProbeMethod | None = None
        self.role: UniformRole | None = None
        # With memory, only the first step of a run is a function of the state that it starts from.
        self.has_memory = False
        self.noise_is_exact = True
        self.points, self._real, injected = np.random.default_rng(seed).spawn(3)
        self.injector = InjectingGenerator(injected.bit_generator)
        self._seeder: Seeder | None = None
        # If the transition depends on the seed, it is always read with this one.
        self._held_seed: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._seeder:
            self._seeder.restore()

    @contextmanager
    def recording(self) -> Iterator[None]:
        """A probe that fails becomes a finding."""
        try:
            yield
        except ProbeError as error:
            self.findings.append(error.finding)

    @property
    def epsilon(self) -> float:
        """The relative precision of the code's arithmetic."""
        return self._epsilon or DOUBLE

    def sample_steps(self, share: float = SIDE_SHARE, dimension: int | None = None) -> int:
        """The length of a run that is this share of the main sample."""
        numbers, usual = (
            (CHECKING_SAMPLES, NARROW) if self.noise_is_exact else (MEASURING_SAMPLES, WIDEST)
        )
        coordinates = self.design.dimension or dimension or usual
        return max(_FEWEST_STEPS, ceil(share * (self.criteria.samples or numbers) / coordinates))

    @property
    def is_random(self) -> bool:
        """Whether the step's coefficients are themselves drawn."""
        return self.role is UniformRole.RANDOM_STEP or self._held_seed is not None

    @property
    def accepting(self) -> float | None:
        return ACCEPTING.get(self.role)

    def point(self, size: int, amplitude: float = 1.0) -> Floats:
        # Never the same twice, so that a force cached for one potential is not used for another.
        if self.accepting is not None:
            amplitude = min(amplitude, _ACCEPTED_AMPLITUDE)
        return amplitude * self.points.standard_normal(size)

    def survey(self, setting: ProbeSetting) -> UniformRole:
        def run(state: Floats, normals: Floats, uniform: float) -> Floats:
            return self.start(setting, state, self.injector.load(normals, uniform)).step()

        if self.role is None:
            try:
                self.role = role_of_uniforms(run, setting, self.point)
            except ProbeError:
                self.role = UniformRole.OTHER
            self.injector.tape.uniforms_are_noise = self.role is UniformRole.NOISE
        return self.role

    def injecting(self, normals: Floats | None, uniform: float | None = None) -> InjectingGenerator:
        return self.injector.load(normals, self.accepting if uniform is None else uniform)

    def repeating(self) -> Iterator[np.random.Generator]:
        """Generators that all give one draw; none if a draw cannot be repeated."""
        seed, normals = int(self.points.integers(2**62)), None
        while self.method is ProbeMethod.INJECTION:
            yield self.injecting(normals)
            normals = self.injector.tape.normals if normals is None else normals
        while self.method is ProbeMethod.REPLAY and self._seeder:
            yield self._seeder.seed(seed)

    def start(
        self,
        setting: ProbeSetting,
        state: Floats,
        rng: np.random.Generator | None = None,
        seed: int | None = None,
    ) -> SubjectRun:
        """A run, by default on the real generator."""
        if rng in (None, self._real) and self.subject.is_stateful:
            # An integrator may rightly copy its generator, so each gets a stream of its own.
            rng = self._real.spawn(1)[0]
        return SubjectRun(self.subject, setting, state, rng or self._real, seed)

    def chain(
        self,
        setting: ProbeSetting,
        steps: int,
        before: Sequence[Action] = (),
        seed: int | None = None,
    ) -> Floats:
        """The states of one run on the real generator, after these actions."""
        run = self.start(setting, self.point(setting.size), seed=seed)
        run.perform(before)
        return np.array([run.step() for _ in range(steps + 1)])
