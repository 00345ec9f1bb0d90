"""The cells of a sweep of exact values."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

from flint import arb

from kinverify.model.errors import InconclusiveError, InputError
from kinverify.model.precision import working_precision
from kinverify.numeric.arithmetic.balls import BALLS, ball
from kinverify.numeric.arithmetic.confirmed import NeedsPrecision, bits_for, confirmed
from kinverify.numeric.exact.api import read_pair
from kinverify.numeric.exact.pairs import ChainPair
from kinverify.numeric.exact.results import ExactResult
from kinverify.numeric.grid.in_balls import energies_in_balls
from kinverify.numeric.quantities.table import OF_THE_ENERGY

_GUARD_BITS = 120


@dataclass(frozen=True)
class ExactCells:
    names: tuple[str, ...]
    digits: int

    @cached_property
    def _read_pair(self) -> Callable[..., ChainPair]:
        # Neighbouring points mostly differ in n alone.
        return lru_cache(maxsize=256)(read_pair)

    def _pair(self, point: Mapping[str, Any]) -> ChainPair:
        return self._read_pair(*map(point.get, ("scheme", "gamma", "h", "alpha", "hessian", "gap")))

    def at(self, number: int, point: Mapping[str, Any]) -> dict[str, str]:
        empty = ExactResult(self.digits, Fraction(2))
        result = self._pair(point).evaluated(empty, point["n"], self.names)
        cells = {name: result.values[name].text for name in self.names if name in result.values}
        missing = [f"no {name}: {result.reasons[name]}" for name in self.names if name not in cells]
        return cells | {"error": "; ".join(missing)}

    def together(self, points: Sequence[Mapping[str, Any]]) -> list[dict[str, str] | None]:
        """For one scheme and one quantity of the energy. None leaves a point to `at`."""
        (name,), cells = self.names, list[dict[str, str] | None]()
        with (
            suppress(InputError, InconclusiveError, NeedsPrecision),
            working_precision(bits_for(self.digits) + _GUARD_BITS),
        ):
            for energy in self._energies(points):
                digits = confirmed(OF_THE_ENERGY[name].formula(energy, BALLS), self.digits)
                cells.append({name: digits.text} if digits and energy > 0 else None)
        return cells or [None] * len(points)

    def _energies(self, points: Sequence[Mapping[str, Any]]) -> list[arb]:
        def column(name: str) -> list[arb]:
            texts = [point.get(name, "1") for point in points]
            balls = {text: ball(Fraction(text)) for text in set(texts)}
            return [balls[text] for text in (texts if len(balls) > 1 else balls)]

        # The gap's parts along the modes are the same for every gamma, h, n and alpha.
        pair, has_alpha = self._pair(points[0]), "alpha" in points[0]
        scheme, (gamma, h, alpha, n) = pair.chain.scheme, map(column, ("gamma", "h", "alpha", "n"))
        if pair.speed or (has_alpha and "alpha" not in scheme.parameters):
            return []
        parts = (
            [gamma, h, alpha if has_alpha else [mode.curvature], [dx], [dv], n]
            for mode in pair.modes
            for dx, dv in mode.points
        )
        by_part = (energies_in_balls(scheme, inputs, len(points)) for inputs in parts)
        return list(map(sum, zip(*by_part, strict=True)))
