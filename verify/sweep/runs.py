"""Planning a sweep from its options, and filling in its table."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from kinverify.model import limits
from kinverify.model.errors import InputError, quoted
from kinverify.model.numbers import read_count, read_seed
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme
from kinverify.numeric.parallel import Pool
from kinverify.verify.claims import Effort
from kinverify.verify.selection import ClaimLike
from kinverify.verify.sweep.grid import read_fixed, read_further_axes, read_named_axis, read_schemes
from kinverify.verify.sweep.table import SweepTable
from kinverify.verify.sweep.targets import Point, Target, attempt, read_target
from kinverify.verify.verdicts import Verdict

_DIGITS = 15
_AXES = ("coupling", "gamma", "h", "n", "alpha")
_FIXED = ("gap", "start", "hessian", "potential", "pairs", "weighted")
# Points that are computed together: at most this many, and at most this share of the table.
_BATCH, _BATCH_SHARE = 500, 1 / 32


@dataclass(frozen=True)
class SweepPlan:
    target: Target
    axes: Mapping[str, tuple[str, ...]]
    fixed: Mapping[str, str]
    own_schemes: Mapping[str, Scheme]
    table: SweepTable

    def fill(self, pool: Pool, meanwhile: Callable[[], object]) -> int:
        """Compute the missing rows, and return how many were there already."""
        table, compute = self.table, partial(attempt, self.target, self.own_schemes)
        with table.opened() as (done, add_rows):
            resumed, refusals, first_refusal = sum(done), 0, None
            with (
                progress("sweeping", table.size) as advance,
                closing(pool.map(compute, self._batches(done), meanwhile=meanwhile)) as results,
            ):
                advance(resumed)
                for outcomes, batch in zip(results, self._batches(done), strict=True):
                    rows = zip(batch, outcomes, strict=True)
                    add_rows((number, {**cells, **point}) for (number, point), (cells, _) in rows)
                    advance(len(batch))
                    for _, error in outcomes:
                        if isinstance(error, InputError):
                            refusals, first_refusal = refusals + 1, first_refusal or error
        if first_refusal and refusals == table.size:
            # No point is at fault, so the options are; the file holds nothing but this message.
            table.discard()
            raise first_refusal
        return resumed

    def _batches(self, done: bytearray) -> Iterator[list[tuple[int, Point]]]:
        size = min(_BATCH, math.ceil(self.table.size * _BATCH_SHARE)) if self.target.together else 1
        missing = (
            (number, dict(zip(self.axes, values, strict=True), **self.fixed))
            for number, values in enumerate(itertools.product(*self.axes.values()))
            if not done[number]
        )
        for _, alike in itertools.groupby(missing, lambda task: task[1].get("scheme")):
            while batch := list[tuple[int, Point]](itertools.islice(alike, size)):
                yield batch

    def outcome(self, row: Mapping[str, str]) -> str:
        """`incomplete`, `refuted`, `outside` the hypotheses, or `done`."""
        verdict = row["verdict"] if "verdict" in self.target.columns else None
        if row["error"] or verdict == Verdict.UNDECIDED:
            return "incomplete"
        return {Verdict.REFUTED: "refuted", "": "outside"}.get(str(verdict), "done")


def plan_sweep(what: ClaimLike, out: Path, options: Mapping[str, Any]) -> SweepPlan:
    """`options` holds those keywords of `kinverify.sweep` that were given."""
    schemes = read_schemes(options.get("scheme", ()))
    own = {name: scheme for name, scheme in schemes.items() if not scheme.is_built_in}
    axes = {"scheme": tuple(schemes)} if "scheme" in options else {}
    axes |= {name: read_named_axis(name, options[name]) for name in _AXES if name in options}
    further = read_further_axes(options.get("over"), taken=axes)
    fixed = {name: read_fixed(name, options[name]) for name in _FIXED if name in options}
    effort = Effort(seed=read_seed(options.get("seed", 0)), certify="certify" in options)
    digits = read_count(options.get("digits", _DIGITS), "digits", most=limits.MAX_DIGITS)
    given = set(options) - (set() if further else {"over"})
    target = read_target(what, given, digits, effort)
    _require_fitting_options(target, given)

    axes |= further
    size = math.prod(map(len, axes.values()))
    if size > limits.MAX_SWEEP_POINTS:
        raise InputError(f"the grid has {size:,} points; the limit is {limits.MAX_SWEEP_POINTS:,}")
    columns = (*axes, *target.columns, "error")
    if len({"point", *columns}) <= len(columns):
        raise InputError("has a parameter with the name of a column of results", "over")
    settings = {"target": target.description, "digits": digits, "seed": effort.seed}
    settings |= {"certify": effort.certify, **fixed, **{name: _digest(axes[name]) for name in axes}}
    settings |= {f"definition of {name}": scheme.fingerprint for name, scheme in own.items()}
    return SweepPlan(target, axes, fixed, own, SweepTable(out, columns, settings, size))


def _digest(values: Iterable[str]) -> str:
    return hashlib.sha256(",".join(values).encode()).hexdigest()


def _require_fitting_options(target: Target, given: set[str]) -> None:
    for name in sorted(given - set(target.accepts)):
        raise InputError(f"does not apply to a sweep of {quoted(target.description)}", name)
    for name in sorted(set(target.requires) - given):
        raise InputError(f"is needed for a sweep of {quoted(target.description)}", name)
