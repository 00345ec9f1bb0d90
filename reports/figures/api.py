"""`figure`: one of the report's figures, with its data."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

from kinverify.model.numbers import NumberLike, read_choice, read_seed
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.numeric.parallel import read_pool
from kinverify.reports.figures.charts import Chart, Request, Undrawable


@dataclass(frozen=True)
class Subject:
    # The module, loaded on first use, whose function of the figure's name makes it.
    module: str
    # The built-in claims whose report has this figure.
    claims: tuple[str, ...]
    any_scheme: bool = True


FIGURES = {
    "couplings": Subject("couplings", ("one-shot-formula", "coupling-inequality")),
    "decay": Subject("one_shot", ("non-markovian-advantage",)),
    "step-size-loss": Subject("one_shot", ("step-size-loss-obabo", "non-markovian-advantage")),
    "trajectories": Subject("trajectories", ("control-energy",)),
    "tightness": Subject(
        "tightness", ("theorem-3.2-quadratic", "theorem-3.2-lipschitz"), any_scheme=False
    ),
    "eigenvalues": Subject("eigenvalues", ("obabo-step", "drift-eigenvalues")),
    "mixing": Subject("mixing", ("mixing-gaussian", "mixing-floor"), any_scheme=False),
}
# These need no simulation, so a scheme's report never waits for a compiler.
_OF_A_SCHEME = ("decay", "step-size-loss", "trajectories", "eigenvalues")
_OBABO = read_linear_scheme("OBABO")


def figure(
    name: str,
    *,
    scheme: SchemeLike = "OBABO",
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
) -> Chart:
    """Compute a figure. It shows itself in a notebook, and saves as PDF, PNG or CSV.

    >>> figure("trajectories", scheme="BAOAB").column("dx", alpha=0, n=10)[[0, -1]]
    array([1., 0.])
    """
    name = read_choice(name, "figure", FIGURES)
    request = Request(read_linear_scheme(scheme), read_seed(seed), read_pool(workers).workers)
    subject = FIGURES[name]
    if not subject.any_scheme and request.scheme != _OBABO:
        raise Undrawable(f"{name} is about OBABO alone")
    module = import_module(f"kinverify.reports.figures.{subject.module}")
    chart: Chart = getattr(module, name.replace("-", "_"))(request)
    return chart


def figures_for(
    claims: Collection[str], scheme: Scheme | None, seed: int, workers: int
) -> Iterator[Chart]:
    """Those that illustrate these built-in claims, and those that the scheme has."""
    wanted = {name: _OBABO for name, one in FIGURES.items() if set(one.claims) & set(claims)}
    if scheme is not None:
        wanted |= dict.fromkeys(_OF_A_SCHEME, scheme)
    with progress("computing figures", len(wanted)) as advance:
        for name in filter(wanted.__contains__, FIGURES):
            with suppress(Undrawable):
                yield figure(name, scheme=wanted[name], seed=seed, workers=workers)
            advance(1)
