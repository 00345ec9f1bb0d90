"""Reading the chance of acceptance exactly: with the normals injected, the uniform is bisected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.checks.forced_noise import NormalsReader
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.metropolis.ratio import ProposedMove
from kinverify.verify.auditing.probe.measurements import DOUBLE, tolerance_for
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import Gradient, ProbeSetting
from kinverify.verify.auditing.probe.subjects import Action, after_actions
from kinverify.verify.auditing.probe.uniforms import HIGHEST, LOWEST, UniformRole, stays
from kinverify.verify.auditing.results import AuditFinding

# Normals for each coordinate on a tape: half for the steps before the one that is read.
_TAPE = 64
# Below this a chance cannot be read through 1 - u.
_RAREST = 1e-5


@dataclass(frozen=True, eq=False)
class AcceptanceTrial:
    """One step of the code with fixed normals, perhaps after others that are accepted or not."""

    prober: Prober
    setting: ProbeSetting
    origin: Floats
    tape: Floats
    before: Sequence[Action] = ()
    accepts_before: bool = True

    def outcome(self, chance: float, grad: Gradient | None = None) -> tuple[Floats, Floats]:
        """The step's start and end, if the test passes only moves at least this likely."""
        setting = replace(self.setting, grad=grad) if grad else self.setting
        earlier = self._uniform(0.0 if self.accepts_before else 1.0)
        rng = self.prober.injecting(self.tape, earlier if self.before else self._uniform(chance))
        run = self.prober.start(setting, self.origin, rng)
        start = run.perform(self.before)
        if self.before:
            # The earlier steps may draw more or fewer normals, as they are accepted or not.
            rng.tape.uniform, rng.tape.used = self._uniform(chance), len(self.tape) // 2
        units = setting.units / run.setting.units
        return units * (self.origin if start is None else start), units * run.step()

    def _uniform(self, chance: float) -> float:
        uniform = chance if self.prober.role is UniformRole.ACCEPTS_LOW else 1 - chance
        return min(HIGHEST, max(LOWEST, uniform))

    def accepts(self, chance: float, grad: Gradient | None = None) -> bool:
        return not stays(*self.outcome(chance, grad), self.setting).any()

    def log_acceptance(self, grad: Gradient | None = None) -> float:
        low, high = np.log(LOWEST), 0.0
        if self.accepts(1.0, grad):
            return 0.0
        for _ in range(62):
            middle = (low + high) / 2
            low, high = (middle, high) if self.accepts(np.exp(middle), grad) else (low, middle)
        return float(high)

    def scheme_normals(self, reader: NormalsReader) -> Floats | None:
        starts, ends = zip(*(self.outcome(0.0, well.grad) for well in reader.wells), strict=True)
        is_rejected = stays(np.array(starts), np.array(ends), self.setting).all(axis=1).any()
        return None if is_rejected else reader.normals(starts, ends)


@dataclass(frozen=True, eq=False)
class AcceptanceReading:
    """A trial, with the move that the scheme makes of its draw."""

    trial: AcceptanceTrial
    move: ProposedMove
    reader: NormalsReader

    @cached_property
    def tolerance(self) -> float:
        """In the log ratio, which is a difference of energies."""
        setting, epsilon = self.move.setting, self.trial.prober.epsilon
        size = float(np.sum(self.move.starts**2) + np.sum(self.move.accepted**2))
        law = self.move.reference.law(setting, epsilon)
        slack = 4 * law.transition_slack + law.noise_slack
        return (tolerance_for(epsilon, setting) + slack) * (2 + size / 4)

    @property
    def allowance(self) -> float:
        """In a state, which depends on how well the normals were read too."""
        return self.tolerance * max(4.0, self.reader.condition)

    def findings(self) -> Iterator[AuditFinding]:
        trial, move, tolerance, allowed = self.trial, self.move, self.tolerance, self.allowance
        if (error := np.abs(trial.outcome(0.0)[1] - move.accepted).max()) > allowed:
            message = f"the proposal departs from that of {move.reference} by {error:.2g}"
            yield AuditFinding("proposal", f"{message}: is a force stale, or not the true one?")
            return
        due = float(np.exp(min(0.0, float(move.log_ratio))))
        below, above = (due * (1 + sign * tolerance) + sign * 4 * DOUBLE for sign in (-1, 1))
        if not trial.accepts(below) or (above < 1 and trial.accepts(above)):
            seen = np.exp(trial.log_acceptance())
            digits = int(np.clip(3 - np.log10(abs(seen / due - 1) + DOUBLE), 4, 16))
            message = f"a move is accepted with probability {seen:.{digits}g}, not {due:.{digits}g}"
            yield AuditFinding("acceptance", f"{message} ({move.setting})")
        elif above < 1:
            yield from self.rejection_findings(allowed)

    def rejection_findings(self, allowed: float) -> Iterator[AuditFinding]:
        move, (start, end) = self.move, self.trial.outcome(1.0)

        def is_like(flip: int) -> bool:
            return any(np.abs(end - move.rejected(flip, sign)).max() <= allowed for sign in (1, -1))

        if is_like(-1) or not stays(start, end, move.setting).any():
            return
        cause = "the velocity is not the reverse of the one that entered the proposal"
        if is_like(1):
            cause = "the velocity is not flipped"
        elif not stays(start, end, move.setting).all():
            cause = "some coordinates move all the same: is each one tested by itself?"
        elif np.abs(np.abs(end) - np.abs(start)).max() <= allowed:
            cause = "the velocity is the one from before the refresh"
        yield AuditFinding("flip", f"after a rejection {cause}")

    def imbalance(self) -> float | None:
        """log(forwards / backwards) less the true log ratio; None if the way back is not found."""
        trial, back = self.trial, self.move.backwards()
        trial.outcome(0.0)
        count = trial.prober.injector.tape.used
        columns = [
            replace(trial, tape=trial.tape[:count] + nudge).scheme_normals(self.reader)
            for nudge in np.eye(count + 1, count) / 2
        ]
        is_determined = not np.abs(self.reader.unseen).sum() > 1e-6
        if not is_determined or any(column is None for column in columns):
            return None
        response = 2 * (np.array(columns)[:-1] - np.array(columns)[-1]).T
        tape = np.linalg.lstsq(response, back.normals, rcond=1e-9)[0]
        returning = replace(trial, origin=back.starts, tape=tape)
        if np.abs(returning.outcome(0.0)[1] - back.accepted).max() > 1e3 * self.tolerance:
            return None
        return float(trial.log_acceptance() - returning.log_acceptance() - self.move.log_ratio)


def readings_at(
    prober: Prober,
    reference: ReferenceStep,
    setting: ProbeSetting,
    count: int,
    before: Sequence[Action] = (),
    accepts_before: bool = True,
) -> list[AcceptanceReading]:
    """At most this many, in turn under the quadratic potential and with a quartic term."""
    reader, readings = NormalsReader(reference, after_actions(setting, before)), []
    length = _TAPE * setting.dimension * (prober.subject.batch or 1)
    for index in range(count):
        at = setting.anharmonic() if index % 2 else setting
        origin, tape = prober.point(setting.size), prober.point(length)
        trial = AcceptanceTrial(prober, at, origin, tape, before, accepts_before)
        normals, (start, end) = trial.scheme_normals(reader), trial.outcome(0.0)
        if normals is None or stays(start, end, at).any():
            continue
        move = ProposedMove(reference, after_actions(at, before), start, normals)
        if abs(replace(move, normals=normals + reader.unseen).log_ratio - move.log_ratio) > 1e-9:
            # The ratio depends on more than the step's end shows, so the draws must be in order.
            move = replace(move, normals=tape[length // 2 * bool(before) :][: len(normals)])
            if np.abs(reader.seen @ move.normals - normals).max() > 1e-3:
                continue
        if move.log_ratio > np.log(_RAREST):
            readings.append(AcceptanceReading(trial, move, reader))
    return readings
