"""`sweep`: compute one thing over a grid of parameters, into a CSV file and a plot."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from kinverify.model.axes import AxisLike
from kinverify.model.numbers import NumberLike, VectorLike
from kinverify.model.schemes import SchemeLike
from kinverify.numeric.parallel import read_pool
from kinverify.reports.figures.sweep import SweepPlot, read_plot_path
from kinverify.verify.selection import ClaimLike
from kinverify.verify.sweep.runs import plan_sweep
from kinverify.verify.sweep.table import read_rows


@dataclass(frozen=True)
class Sweep:
    out: Path
    # None when there was nothing to draw.
    plot: Path | None
    points: int
    # Points that an earlier run had done.
    resumed: int
    # Points with an error or an undecided claim, and points that refute the claim.
    incomplete: int
    refuted: int
    # Points outside a claim's hypotheses, whose rows are blank.
    outside: int

    def rows(self) -> Iterator[dict[str, str]]:
        return read_rows(self.out)


def sweep(
    what: ClaimLike,
    *,
    out: str | PathLike[str],
    scheme: SchemeLike | Iterable[SchemeLike] | None = None,
    coupling: str | Iterable[str] | None = None,
    gamma: AxisLike | None = None,
    h: AxisLike | None = None,
    n: AxisLike | None = None,
    alpha: AxisLike | None = None,
    over: Mapping[str, AxisLike] | Iterable[str] | None = None,
    gap: VectorLike | None = None,
    start: VectorLike | None = None,
    hessian: str | None = None,
    potential: str | None = None,
    pairs: NumberLike | None = None,
    weighted: bool = False,
    digits: NumberLike | None = None,
    certify: bool = False,
    seed: NumberLike | None = None,
    plot: str | PathLike[str] | None = None,
    workers: NumberLike | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Compute `what` at every combination of the parameters, resuming if `out` is part done.

    `what` is `exact`, `simulate`, a quantity or formula of the claim language, or a claim.
    """
    options = {
        name: value
        for name, value in locals().items()
        if name not in ("what", "out", "plot", "workers", "scheduler")
        and value is not None
        and value is not False
    }
    plan = plan_sweep(what, Path(out), options)
    table, picture = plan.table, read_plot_path(plot, plan.table.path)
    drawing, counts = SweepPlot(plan.axes, plan.target.plotted), Counter[str]()
    resumed = plan.fill(read_pool(workers, scheduler), meanwhile=drawing.prepare)
    for row in read_rows(table.path):
        counts[plan.outcome(row)] += 1
        drawing.add(row)
    return Sweep(
        table.path,
        picture if drawing.save(picture) else None,
        table.size,
        resumed,
        *(counts[outcome] for outcome in ("incomplete", "refuted", "outside")),
    )
