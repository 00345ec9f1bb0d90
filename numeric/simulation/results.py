"""What a simulation returns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinverify.model.errors import InconclusiveError
from kinverify.model.notebook import Typeset
from kinverify.numeric.arithmetic.floats import Floats

KEPT_FORMAT_VERSION = 1


class BlowUpError(InconclusiveError):
    """Some chains left the range of floats. No average is given, since it would be biased."""

    def __init__(self, blown_up: int, pairs: int) -> None:
        super().__init__(blown_up, pairs)
        self.blown_up, self.pairs = blown_up, pairs

    def __str__(self) -> str:
        return (
            f"{self.blown_up:,} of the first {self.pairs:,} pairs blew up (a state passed 1e100, "
            "or the force was not a number); try a smaller h, and check that U is confining "
            "and defined everywhere"
        )


@dataclass(frozen=True)
class Moments:
    """Of one chain's final state: positions, then velocities."""

    mean: Floats
    variance: Floats
    # None in high dimension, where only the variances are gathered.
    cov: Floats | None


@dataclass(frozen=True)
class FinalDistance:
    """The Euclidean distance between the two final states, over all pairs."""

    mean: float
    stderr: float
    rms: float
    largest: float


@dataclass(frozen=True)
class Kept:
    """Arrays with one row for each pair."""

    met: NDArray[np.bool_]
    # In steps; infinite for a pair that has not met.
    meeting_times: Floats
    first: Floats
    second: Floats
    # (pair, step from 0 to n, coordinate)
    first_path: Floats | None
    second_path: Floats | None

    def save(self, path: Path) -> None:
        """Write a NumPy .npz file. An existing file is never overwritten."""
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        with path.open("xb") as file:
            np.savez(file, format_version=KEPT_FORMAT_VERSION, **arrays)


@dataclass(frozen=True)
class Simulation(Typeset):
    coupling: str
    scheme: str
    pairs: int
    seed: int
    # The probability that the chains have not met by the last step.
    not_met: float
    stderr: float
    # Clopper-Pearson's exact interval; for a weighted estimate, the normal one.
    interval: tuple[float, float]
    confidence: float
    # A plain estimate has the first of these, and a weighted one the second.
    unmet_pairs: int | None
    effective_pairs: float | None
    can_meet: bool
    notes: tuple[str, ...]
    # None for a weighted estimate, whose chains do not follow the coupling's law.
    first: Moments | None
    second: Moments | None
    distance: FinalDistance | None
    # The largest gap that rounding left in a pair counted as met, summed over coordinates.
    meeting_error: float
    kept: Kept | None
