"""`figure`: one of the report's figures, with its data."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from importlib import import_module

from kinverify.model.errors import InconclusiveError
from kinverify.model.numbers import NumberLike, VectorLike, read_choice, read_seed
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.numeric.parallel import Pool, read_pool
from kinverify.reports.figures.charts import Chart, Undrawable
from kinverify.reports.figures.parameters import Request, read_parameters
from kinverify.reports.figures.sides import sides
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.notation import Alphabet, alphabet_of
from kinverify.reports.latex.notation_files import NotationLike, load_notation
from kinverify.verify.claims import CheckedClaim, Claim
from kinverify.verify.selection import is_built_in


@dataclass(frozen=True)
class FigureSubject:
    # The module, loaded on first use, whose function of the figure's name makes it.
    module: str
    # The built-in claims whose report has this figure.
    claims: tuple[str, ...]
    # A claim file's report has it if the claim uses one of these.
    quantities: tuple[str, ...] = ()
    # The one scheme that the result which it shows is about.
    only_for: str | None = None
    # A scheme's report has it if these parameters are given; None if it never does.
    needs: tuple[str, ...] | None = ()


_DISTANCES = ("tv", "tv_slope", "one_shot", "kl", "energy")
_SPECTRAL = ("spectral_radius", "rate", "contraction", "var_x", "var_v", "cov_xv", "w2")
# Only `couplings` simulates, so no other makes a report wait for a compiler.
FIGURES = {
    "couplings": FigureSubject(
        "couplings", ("one-shot-formula", "coupling-inequality"), needs=None
    ),
    "decay": FigureSubject("one_shot", ("non-markovian-advantage",), _DISTANCES),
    "step-size-loss": FigureSubject(
        "one_shot", ("step-size-loss-obabo", "non-markovian-advantage"), ("one_shot",)
    ),
    "trajectories": FigureSubject("trajectories", ("control-energy",), ("energy", "kl")),
    "tightness": FigureSubject(
        "tightness", ("theorem-3.2-quadratic", "theorem-3.2-lipschitz"), (), "OBABO", None
    ),
    "eigenvalues": FigureSubject("eigenvalues", ("obabo-step", "drift-eigenvalues"), _SPECTRAL),
    "worst-case": FigureSubject(
        "worst_case", ("class-rate",), ("rate", "contraction"), needs=("m", "L")
    ),
    "mixing": FigureSubject("mixing", ("mixing-gaussian", "mixing-floor"), (), "OBABO", None),
}


def figure(
    name: str,
    *,
    scheme: SchemeLike = "OBABO",
    gamma: NumberLike | None = None,
    h: NumberLike | None = None,
    n: NumberLike | None = None,
    alpha: NumberLike | None = None,
    gap: VectorLike | None = None,
    m: NumberLike | None = None,
    L: NumberLike | None = None,
    notation: NotationLike = None,
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
) -> Chart:
    """Compute a figure. It shows itself in a notebook, and saves as PDF, PNG or CSV.

    >>> figure("trajectories", scheme="BAOAB").column("dx", alpha=0, n=10)[[0, -1]]
    array([1., 0.])
    """
    at = read_parameters(dict(gamma=gamma, h=h, n=n, alpha=alpha, gap=gap, m=m, L=L))  # noqa: C408
    request = Request(read_linear_scheme(scheme), read_seed(seed), read_pool(workers).workers, at)
    name = read_choice(name, "figure", FIGURES)
    return _chart(name, request, alphabet_of(load_notation(notation)))


def _chart(name: str, request: Request, alphabet: Alphabet) -> Chart:
    subject = FIGURES[name]
    if subject.only_for and request.scheme != read_linear_scheme(subject.only_for):
        raise Undrawable(f"{name} is about {subject.only_for} alone")
    module = import_module(f"kinverify.reports.figures.{subject.module}")
    chart: Chart = getattr(module, name.replace("-", "_"))(request)
    return replace(chart, printer=Printer(alphabet))


def wanted_figures(
    claims: Collection[Claim], scheme: Scheme | None, at: Mapping[str, Fraction]
) -> dict[str, Scheme]:
    """Those that illustrate these claims and those that the scheme has, each with its scheme."""
    built_in = {claim.name for claim in claims if is_built_in(claim)}
    files = [claim.problems[0] for claim in claims if claim.problems and not is_built_in(claim)]
    wanted = {}
    for name, subject in FIGURES.items():
        is_supplied = subject.needs is not None and set(subject.needs) <= at.keys()
        if scheme is not None and is_supplied:
            wanted[name] = scheme
        elif files and is_supplied and files[0].quantities & set(subject.quantities):
            wanted[name] = files[0].scheme
        elif built_in & set(subject.claims):
            wanted[name] = read_linear_scheme("OBABO")
    return wanted


@dataclass(frozen=True)
class Drawing:
    """A chart as a report needs it."""

    name: str
    caption: str
    printer: Printer
    # The content of its file in each format.
    files: Mapping[str, bytes]


def drawings(
    claim: CheckedClaim | None,
    requests: Mapping[str, Request],
    alphabet: Alphabet,
    pool: Pool,
    meanwhile: Callable[[], object],
) -> Sequence[Drawing]:
    """That of an author's claim, then those that exist for their scheme and parameters."""
    charts = [partial(_chart, name, request, alphabet) for name, request in requests.items()]
    if claim is not None:
        printer = Printer(alphabet.in_claims)
        charts.insert(0, partial(sides, claim.claim.problems, claim.evidence, printer))
    found = []
    with progress("drawing figures", len(charts)) as advance:
        for drawing in (pool if charts else Pool()).map(_drawn, charts, meanwhile=meanwhile):
            found += [drawing] if drawing else []
            advance(1)
    return found


def _drawn(compute: Callable[[], Chart]) -> Drawing | None:
    try:
        chart = compute()
    except (Undrawable, InconclusiveError):
        return None
    return Drawing(chart.name, chart.caption, chart.printer, chart.files())


def prepare_to_draw(pool: Pool, meanwhile: Callable[[], object]) -> None:
    """Have the workers load Matplotlib and its fonts, which takes as long as a figure."""
    if pool.workers > 1:
        list(pool.map(_draw_nothing, range(pool.workers), meanwhile=meanwhile))


def _draw_nothing(_: int) -> None:
    Chart("", "", (), lambda chart, figure: figure.subplots().set_title("$x$")).files(("pdf",))
