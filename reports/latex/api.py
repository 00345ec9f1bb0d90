"""`report`: check claims, derive schemes, draw figures, and write it all as LaTeX."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path

from kinverify.model.errors import InputError
from kinverify.model.numbers import NumberLike, read_seed
from kinverify.model.progress import progress
from kinverify.model.schemes import Scheme, SchemeLike, read_linear_scheme
from kinverify.numeric.parallel import read_pool
from kinverify.reports.figures.api import figures_for
from kinverify.reports.latex.compiling import MissingTexError, compile_pdf
from kinverify.reports.latex.document import MAIN, Contents, report_files
from kinverify.reports.latex.folder import Folder
from kinverify.reports.latex.naming import read_prefix
from kinverify.symbolic.api import derive
from kinverify.verify.checking import CheckResult, check, read_budget
from kinverify.verify.claims import CheckedClaim, Claim, Effort
from kinverify.verify.selection import ClaimLike, flattened, is_built_in, select_claims

_PDF = "report.pdf"
# More derivations would bury the claims that they serve.
_MOST_DERIVATIONS = 3
_FEW_CONSTANTS = 3


@dataclass(frozen=True)
class Report:
    tex: Path
    pdf: Path | None
    files: tuple[Path, ...]
    # Files of an earlier report in the same folder that this one has no use for.
    removed: tuple[Path, ...]
    checked: CheckResult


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
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
) -> Report:
    """Write a report on claims, on a scheme, or on both; by default, on the whole catalogue.

    The keywords are the options of `kinverify report`.
    """
    asked = flattened(claims)
    named_scheme = None if scheme is None else read_linear_scheme(scheme)
    prefix, seed, workers = read_prefix(prefix), read_seed(seed), read_pool(workers).workers
    chosen = select_claims(asked) if asked or named_scheme is None else ()
    for option, value in (("sharpen", sharpen), ("certify", certify), ("thorough", thorough)):
        if value and not chosen:
            raise InputError("needs a claim or a claim file, and only a scheme was given", option)
    seconds = read_budget(budget)
    if not fspath(out):
        raise InputError("is empty: name a folder", "out")
    folder = Folder(Path(out))
    folder.refuse_foreign([MAIN])

    derivations = tuple(map(derive, [named_scheme] if named_scheme else _schemes_of(chosen)))
    checked = CheckResult(())
    if chosen:
        checked = check(
            chosen,
            sharpen=sharpen or _main_constants(chosen),
            certify=certify,
            thorough=thorough,
            budget=budget,
            seed=seed,
            workers=workers,
        )
    built_in = [claim.name for claim in chosen if is_built_in(claim)]
    charts = tuple(figures_for(built_in, named_scheme, seed, workers))

    options = {
        "scheme": named_scheme,
        "sharpen": sharpen if isinstance(sharpen, str) else ",".join(sharpen),
        "certify": certify,
        "thorough": thorough,
        "budget": certify and f"{seconds:g}",
        "prefix": prefix != "kv" and prefix,
        "seed": str(seed),
    }
    contents = Contents(
        tuple(_without_folders(one, asked) for one in checked),
        derivations,
        charts,
        _command(asked, options),
        shlex.join(_words({"thorough": thorough, "certify": certify, "seed": seed})),
        seed,
        prefix,
    )
    with progress("typesetting"):
        files, removed = _write(folder, report_files(contents), pdf=pdf)
    return Report(
        folder.path / MAIN,
        folder.path / _PDF if _PDF in files else None,
        tuple(folder.path / name for name in files),
        tuple(folder.path / name for name in removed),
        checked,
    )


def _schemes_of(claims: Iterable[Claim]) -> list[Scheme]:
    """The schemes of claim files, and OBABO for the core claims, which rest on its derivation."""
    names = (
        name
        for claim in claims
        for name in (["OBABO"] * ("core" in claim.groups) if is_built_in(claim) else claim.schemes)
    )
    schemes = list(dict.fromkeys(map(read_linear_scheme, names)))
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
