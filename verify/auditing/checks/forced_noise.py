"""Whether noise meets a non-linear force where the scheme says that it does.

The code may use its normals in any order. So one draw is repeated on several quadratic potentials,
which shows what the scheme's own normals were, and these then predict the step under a cubic force.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.identify.reference import ReferenceStep
from kinverify.verify.auditing.probe.measurements import tolerance_for
from kinverify.verify.auditing.probe.prober import Prober
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import AuditFinding

_CURVATURES = (1.0, 0.1, 1.5, 0.5)


class NormalsReader:
    """Finds a scheme's own normals from where one draw ended in each of `wells`."""

    def __init__(self, reference: ReferenceStep, setting: ProbeSetting) -> None:
        hessian = setting.grad.hessian
        grads = (
            replace(setting.grad, hessian=hessian * scale, cubic=None) for scale in _CURVATURES
        )
        self.wells = [replace(setting, grad=grad) for grad in grads]
        units = np.eye(reference.normals(setting))
        rest = np.zeros((len(units), setting.size))
        response = np.hstack([reference.run(well, rest, units) for well in self.wells]).T
        self._inverse = np.linalg.pinv(response, rcond=1e-10)
        self.condition = float(np.linalg.norm(self._inverse, 2) * np.linalg.norm(response, 2))
        # Projects normals on those that the wells show; and a change of them that is not shown.
        self.seen = self._inverse @ response
        self.unseen = (units - self.seen) @ np.cos(np.arange(len(units)))
        self._transitions = [reference.law(well).transition for well in self.wells]

    def normals(self, starts: Sequence[Floats], ends: Sequence[Floats]) -> Floats:
        steps = zip(self._transitions, starts, ends, strict=True)
        noise = np.concatenate([end - transition @ start for transition, start, end in steps])
        return np.asarray(self._inverse @ noise)


def forced_noise_findings(prober: Prober, named: ReferenceStep) -> Iterator[AuditFinding]:
    setting = prober.design.central()
    if not (named.scheme.flows and named.scheme.normals and setting.gamma):
        return
    reader, cubic = NormalsReader(named, setting), setting.anharmonic()
    starts = [prober.point(setting.size) for _ in (*reader.wells, cubic)]
    runs = zip((*reader.wells, cubic), starts, prober.repeating(), strict=False)
    ends = [prober.start(*run).step() for run in runs]
    if not ends:
        return
    normals = reader.normals(starts[:-1], ends[:-1])
    law = named.law(setting, prober.epsilon)
    rounding = tolerance_for(prober.epsilon, setting) + law.transition_slack + law.noise_slack
    allowed = 16 * rounding * reader.condition * max(1.0, np.abs(ends).max())
    expected = named.run(cubic, starts[-1], normals)
    if np.abs(named.run(cubic, starts[-1], normals + reader.unseen) - expected).max() > allowed / 4:
        return
    if (error := np.abs(ends[-1] - expected).max()) > allowed:
        yield AuditFinding(
            "non-linear",
            f"with noise, the step departs from {named} by {error:.2g} under a non-linear force: "
            "is the force taken at a position without the noise, or linearised about one?",
        )
