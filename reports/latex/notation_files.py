"""An author's notation: that of the option, a TOML file or a table, and that of claim files."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from kinverify.model.errors import InputError
from kinverify.model.notation import appearance, read_notation
from kinverify.reports.latex.notation import Alphabet, alphabet_of
from kinverify.verify.bounds.api import load_bound
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.reading.errors import entry
from kinverify.verify.bounds.reading.files import entries_of
from kinverify.verify.bounds.vocabulary import PARAMETERS
from kinverify.verify.claims import Claim

NotationLike: TypeAlias = str | PathLike[str] | Mapping[str, str] | None


def load_notation(notation: NotationLike) -> dict[str, str]:
    if not isinstance(notation, str | PathLike):
        return read_notation({} if notation is None else notation)
    try:
        with entries_of(Path(notation)) as entries:
            if "notation" not in entries:
                raise InputError(f"{notation} has no [notation] table")
            if "claim" not in entries:
                with entry("notation"):
                    return read_notation(entries["notation"])
        # A claim file's symbols may use the macros of its draft.
        return dict(load_bound(notation).notation)
    except InputError as error:
        raise InputError(f"cannot be used: {error}", "notation") from None


def alphabet_for(claims: Iterable[Claim], notation: Mapping[str, str]) -> Alphabet:
    """`notation` prevails over the claims' own, and an earlier claim's over a later one's."""
    symbols = dict(notation)
    own: list[str] = []
    for claim in claims:
        taken = set(map(appearance, symbols.values()))
        symbols = {
            name: one for name, one in claim.notation.items() if appearance(one) not in taken
        } | symbols
        own += own_names(claim.problems[0]) if claim.problems else []
    return alphabet_of(symbols, list(dict.fromkeys(own)))


def own_names(problem: Problem) -> list[str]:
    """The names that the author made up. With a class of potentials, alpha can be one."""
    model = set(PARAMETERS) - {"alpha"} if problem.potential else set(PARAMETERS)
    return sorted(problem.given - model)
