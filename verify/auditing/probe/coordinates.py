"""The kernel of a single coordinate."""

from dataclasses import dataclass

import numpy as np

from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.probe.measurements import Measurement
from kinverify.verify.auditing.probe.settings import NARROW, ProbeSetting
from kinverify.verify.auditing.results import MeasuredKernel


@dataclass(frozen=True, eq=False)
class CoordinateKernel:
    """One coordinate of an uncoupled setting, in thermal units."""

    setting: ProbeSetting
    index: int
    offset: Floats
    transition: Floats
    covariance: Floats
    tolerance: float
    # The relative error that sampling may have left in the covariance: five standard errors.
    scatter: float

    @property
    def stiffness(self) -> Floats:
        return self.setting.stiffness[self.index, None, self.index, None]

    def in_physical_units(self) -> MeasuredKernel:
        setting, index = self.setting, self.index
        units = setting.units[index :: setting.dimension]
        return MeasuredKernel(
            h=setting.h,
            gamma=setting.gamma,
            alpha=float(setting.grad.hessian[index, index]),
            mass=float(setting.mass[index]),
            kT=setting.kT,
            offset=(self.offset * units).tolist(),
            A=(self.transition * np.outer(units, 1 / units)).tolist(),
            Q=(self.covariance * np.outer(units, units)).tolist(),
            sampling_error=self.scatter,
        )


def coordinates_of(found: Measurement) -> list[CoordinateKernel]:
    """The first few coordinates, each pooled with those of the same mass and curvature."""
    setting, size = found.setting, found.setting.dimension
    traits = np.array([setting.mass, np.diag(setting.stiffness)]).T
    coordinates = []
    for index in range(min(size, NARROW)):
        alike = np.flatnonzero((traits == traits[index]).all(axis=1))
        places = np.add.outer(
            [index] if found.noise_is_exact else alike, np.arange(0, setting.size, size)
        )
        samples = 1 if found.residuals is None else len(found.residuals) * len(alike)
        coordinates.append(
            CoordinateKernel(
                setting,
                index,
                np.mean([found.offset[place] for place in places], axis=0),
                found.kernel.transition[index::size, index::size],
                np.mean([found.kernel.covariance[np.ix_(p, p)] for p in places], axis=0),
                found.tolerance,
                scatter=0.0 if found.noise_is_exact else float(5 * np.sqrt(2 / samples)),
            )
        )
    return coordinates
