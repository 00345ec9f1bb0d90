"""`report`: check claims, derive schemes, draw figures, and write it all as LaTeX."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, VectorLike, read_count, read_seed, write_number
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.numeric.parallel import Pool, read_pool
from kinverify.reports.figures.api import drawings, prepare_to_draw, wanted_figures
from kinverify.reports.figures.parameters import Request, parameters_of, read_parameters
from kinverify.reports.latex.compiling import MissingTexError, compile_pdf
from kinverify.reports.latex.folder import MAIN, Folder
from kinverify.reports.latex.naming import read_prefix
from kinverify.reports.latex.notation_files import NotationLike, alphabet_for, load_notation
from kinverify.reports.latex.widths import LINE_WIDTHS
from kinverify.verify.checking import CheckResult, check, read_budget
from kinverify.verify.claims import CheckedClaim, Claim, Effort
from kinverify.verify.selection import ClaimLike, flattened, is_built_in, select_claims

if TYPE_CHECKING:
    from kinverify.symbolic.api import Derivation

_PDF = "report.pdf"
# More derivations would bury the claims that they serve.
_MOST_DERIVATIONS = 3
_FEW_CONSTANTS = 3
# A report has too few figures to repay the start of more processes.
_MOST_DRAWING = 4


@dataclass(frozen=True)
class Report:
    tex: Path
    pdf: Path | None
    files: tuple[Path, ...]
    # Files of an earlier report in the same folder that this one has no use for.
    removed: tuple[Path, ...]
    checked: CheckResult
    # The names in the notation that stand for nothing in this report.
    unused: tuple[str, ...] = ()


def report(
    *claims: ClaimLike | Iterable[ClaimLike],
    out: str | PathLike[str],
    scheme: SchemeLike | None = None,
    pdf: bool = False,
    sharpen: str | Sequence[str] = (),
    certify: bool = False,
    thorough: bool = False,
    budget: NumberLike = Effort.budget,
    prefix: str = "kv",
    notation: NotationLike = None,
    columns: NumberLike = 1,
    headings: bool = False,
    gamma: NumberLike | None = None,
    h: NumberLike | None = None,
    n: NumberLike | None = None,
    alpha: NumberLike | None = None,
    gap: VectorLike | None = None,
    m: NumberLike | None = None,
    L: NumberLike | None = None,
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
) -> Report:
    """Write a report on claims, on a scheme, or on both; by default, on the whole catalogue.

    The keywords are the options of `kinverify report`.
    """
    asked = flattened(claims)
    named_scheme = None if scheme is None else read_linear_scheme(scheme)
    prefix, seed, workers = read_prefix(prefix), read_seed(seed), read_pool(workers).workers
    symbols = load_notation(notation)
    columns = read_count(columns, "columns", most=max(LINE_WIDTHS))
    at = read_parameters(dict(gamma=gamma, h=h, n=n, alpha=alpha, gap=gap, m=m, L=L))  # noqa: C408
    found = [(claim, one) for one in asked for claim in select_claims([one])]
    chosen = select_claims(claim for claim, _ in found) if asked or named_scheme is None else ()
    for option, value in (("sharpen", sharpen), ("certify", certify), ("thorough", thorough)):
        if value and not chosen:
            raise InputError("needs a claim or a claim file, and only a scheme was given", option)
    seconds = read_budget(budget)
    if not fspath(out):
        raise InputError("is empty: name a folder", "out")
    folder = Folder(Path(out))
    folder.refuse_foreign([MAIN])

    schemes = [named_scheme] if named_scheme else _schemes_of(chosen)

    @cache
    def derivations() -> tuple["Derivation", ...]:
        # SymPy loads here, while the workers draw.
        from kinverify.symbolic.api import derive

        return tuple(map(derive, schemes))

    @cache
    def checking() -> CheckResult:
        if not chosen:
            return CheckResult(())
        return check(
            chosen,
            sharpen=sharpen or _main_constants(chosen),
            certify=certify,
            thorough=thorough,
            budget=budget,
            seed=seed,
            workers=workers,
        )

    problems = [problem for one in chosen if not is_built_in(one) for problem in one.problems]
    # A scheme that was built in Python may hold what no other process can load.
    can_send = all(one.is_built_in for one in (*schemes, *(case.scheme for case in problems)))
    pool = Pool(min(workers, _MOST_DRAWING) if can_send else 1)
    # Only certification has a use for the workers while a claim file is checked.
    if problems and not certify:
        prepare_to_draw(pool, meanwhile=partial(_unless_refused, checking))
    checked = checking()
    authors = [one for one in checked if not is_built_in(one.claim)]
    alphabet = alphabet_for((one.claim for one in authors), symbols)
    drawn = next((one for one in authors if one.claim.problems), None)
    drawn_at = (parameters_of(drawn) if drawn else {}) | at
    requests = {
        name: Request(its_scheme, seed, workers, drawn_at)
        for name, its_scheme in wanted_figures(chosen, named_scheme, drawn_at).items()
    }

    charts = drawings(drawn, requests, alphabet, pool, meanwhile=derivations)
    options = {
        "scheme": named_scheme,
        "sharpen": sharpen if isinstance(sharpen, str) else ",".join(sharpen),
        "certify": certify,
        "thorough": thorough,
        "budget": certify and f"{seconds:g}",
        "prefix": prefix != "kv" and prefix,
        "notation": _portable(notation) if isinstance(notation, str | PathLike) else None,
        "columns": columns > 1 and str(columns),
        "headings": headings,
        **{name: write_number(value) for name, value in at.items() if name not in ("dx", "dv")},
        "gap": ",".join(write_number(at[name]) for name in ("dx", "dv") if name in at),
        "seed": str(seed),
    }
    has_objects = (symbols and not options["notation"]) or (
        named_scheme and not named_scheme.is_built_in
    )
    files_of = {
        id(claim): _portable(one) for claim, one in found if isinstance(one, str | PathLike)
    }
    from kinverify.reports.latex.document import Contents, report_files

    contents = Contents(
        claims=tuple(_without_folders(one, asked) for one in checked),
        arguments=tuple(one.name if is_built_in(one) else files_of.get(id(one)) for one in chosen),
        derivations=derivations(),
        charts=tuple(charts),
        command=None if has_objects else _command(asked, options),
        effort=shlex.join(_words({"thorough": thorough, "certify": certify, "seed": seed})),
        seed=seed,
        prefix=prefix,
        notation=symbols,
        alphabet=alphabet,
        columns=columns,
        headings=headings,
    )
    with progress("typesetting"):
        files, removed = _write(folder, report_files(contents), pdf=pdf)
    return Report(
        folder.path / MAIN,
        folder.path / _PDF if _PDF in files else None,
        tuple(folder.path / name for name in files),
        tuple(folder.path / name for name in removed),
        checked,
        tuple(name for name in symbols if name not in contents.names),
    )


def _unless_refused(work: Callable[[], object]) -> None:
    """A refusal comes again later, when it stops no worker in the middle of its start."""
    with suppress(InputError):
        work()


def _schemes_of(claims: Iterable[Claim]) -> list[Scheme]:
    """The schemes of claim files, and OBABO for the core claims, which rest on its derivation."""
    named: list[SchemeLike] = []
    for claim in claims:
        if is_built_in(claim):
            named += ["OBABO"] * ("core" in claim.groups)
        elif claim.schemes:
            named += [problem.scheme for problem in claim.problems] or claim.schemes
    schemes = list(dict.fromkeys(map(read_linear_scheme, named)))
    return schemes if len(schemes) <= _MOST_DERIVATIONS else []


def _main_constants(claims: Iterable[Claim]) -> list[str]:
    """A claim's constants if it has few, and otherwise the one that scales the whole bound."""
    return [
        name
        for claim in claims
        for name in claim.constants
        if len(claim.constants) <= _FEW_CONSTANTS or name == "C"
    ]


def _write(
    folder: Folder, files: dict[str, bytes], *, pdf: bool
) -> tuple[Iterable[str], Iterable[str]]:
    """The names of the files that the folder now has from us, and of those removed."""
    earlier = folder.ours()
    if _PDF in earlier and all(earlier.get(name) == content for name, content in files.items()):
        files = files | {_PDF: earlier[_PDF]}
    if pdf:
        try:
            files = files | {_PDF: compile_pdf(files, MAIN).pdf}
        except MissingTexError as error:
            folder.replace(files)
            message = f"{error.message}; {folder.path / MAIN} is written"
            raise MissingTexError(message, error.option) from None
    return files, folder.replace(files)


def _portable(name: str | PathLike[str]) -> str:
    """An absolute path would make the report differ from one machine to the next."""
    return Path(name).name if Path(name).is_absolute() else fspath(name)


def _without_folders(checked: CheckedClaim, asked: Iterable[ClaimLike]) -> CheckedClaim:
    command = checked.evidence.reproduce
    for name in asked:
        if command and isinstance(name, str | PathLike):
            command = command.replace(shlex.quote(str(Path(name))), shlex.quote(_portable(name)))
    return replace(checked, evidence=replace(checked.evidence, reproduce=command))


def _command(asked: Sequence[ClaimLike], options: Mapping[str, object]) -> str | None:
    names = [_portable(name) for name in asked if isinstance(name, str | PathLike)]
    if len(names) < len(asked):
        return None
    return shlex.join(["kinverify", "report", *names, *_words(options), "--out", "DIR", "--pdf"])


def _words(options: Mapping[str, object]) -> Iterator[str]:
    for option, value in options.items():
        if value:
            yield from [f"--{option}"] if value is True else [f"--{option}", str(value)]
