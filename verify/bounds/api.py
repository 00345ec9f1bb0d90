"""Claims over parameter ranges, from a file or from Python. Importing this is light."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from kinverify.model.errors import InputError
from kinverify.model.formula_text import formula_text
from kinverify.model.numbers import NumberLike, write_number
from kinverify.model.schemes import SchemeLike, read_scheme
from kinverify.numeric.parallel import Pool
from kinverify.verify.bounds.problem import Problem
from kinverify.verify.bounds.reading.entries import read_problems
from kinverify.verify.bounds.reading.errors import entry
from kinverify.verify.bounds.reading.files import KEYS, entries_of
from kinverify.verify.bounds.reading.statements import (
    Comparisons,
    StatementTexts,
    beside,
    read_statement,
)
from kinverify.verify.bounds.values import quantity_at, tv_slope, tv_slope_lipschitz
from kinverify.verify.bounds.wording import class_text, span_text
from kinverify.verify.claims import CheckedClaim, Claim, Effort, Source
from kinverify.verify.verdicts import Evidence, Verdict

__all__ = [
    "Bound",
    "load_bound",
    "load_claim",
    "quantity_at",
    "recheck_certificate",
    "tv_slope",
    "tv_slope_lipschitz",
]


@dataclass(frozen=True, kw_only=True)
class Bound:
    """A claim file in Python, with the same keys. It is validated at once.

    >>> ranges = {"γ": 1, "h": [0.1, 1], "α": 2}
    >>> Bound(scheme="BAOAB", claim="var_x = 1/α", ranges=ranges).as_claim().hypotheses
    ('`gamma = 1`', '`0.1 <= h <= 1`', '`alpha = 2`')
    """

    claim: Comparisons = ()
    title: str = ""
    source: str = ""
    scheme: SchemeLike | Sequence[SchemeLike] | None = None
    assume: Comparisons = ()
    define: Mapping[str, NumberLike] = field(default_factory=dict)
    constants: Mapping[str, NumberLike] = field(default_factory=dict)
    ranges: Mapping[str, NumberLike | Sequence[NumberLike]] = field(default_factory=dict)
    potential: Mapping[str, Any] = field(default_factory=dict)
    start: Mapping[str, NumberLike] = field(default_factory=dict)
    notation: Mapping[str, str] = field(default_factory=dict)
    texts: StatementTexts = field(init=False, repr=False, compare=False)
    problems: tuple[Problem, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        for key in ("title", "source"):
            with entry(key):
                if not isinstance(getattr(self, key), str):
                    raise InputError("must be text in quotes")
        entries = {key: getattr(self, key) for key in KEYS}
        texts = read_statement(entries)
        entries |= {"claim": texts.claims, "assume": texts.hypotheses}
        object.__setattr__(self, "texts", texts)
        object.__setattr__(self, "problems", read_problems(entries))

    def as_claim(self, name: str = "bound", *, argument: str | None = None, **fields: Any) -> Claim:
        """`argument` is how `kinverify check` finds it. `fields` override those of the claim."""
        problem = self.problems[0]
        schemes = tuple(str(one.scheme) for one in self.problems) if self.scheme else ()
        claims, hypotheses = (
            [f"`{' '.join(text.split())}`" for text in texts]
            for texts in (self.texts.claims, self.texts.hypotheses)
        )
        meanings = [f"`{key} = {formula_text(one)}`" for key, one in problem.definitions.items()]
        meanings += [f"`{key} = {write_number(one)}`" for key, one in problem.constants.items()]
        statement = " and ".join(claims) + (f", where {', '.join(meanings)}" if meanings else "")
        claim = Claim(
            name=name,
            title=self.title or name,
            statement=(f"For {', '.join(schemes)}: " if schemes else "") + statement + ".",
            hypotheses=(*hypotheses, *_setting_texts(problem)),
            source=Source(self.source) if self.source else None,
            evidence=partial(_evidence, self, argument),
            constants=(*problem.constants, *problem.irrational_constants),
            notation=self.texts.notation,
            has_ranges=True,
            schemes=schemes,
            problems=self.problems,
        )
        return replace(claim, **fields)


def _setting_texts(problem: Problem) -> list[str]:
    texts = [span_text(*item) for item in problem.spans.items()]
    if problem.potential is not None:
        texts.insert(0, class_text(problem.potential))
    if problem.dimension is not None:
        texts.append(f"`{problem.dimension}` is the dimension")
    for name, part, law in (
        ("x0", "position", problem.start_x),
        ("v0", "velocity", problem.start_v),
    ):
        if name in problem.replaced_by_start:
            mean, deviation = formula_text(law.mean), formula_text(law.deviation)
            spread = f"normal with mean `{mean}` and standard deviation `{deviation}`"
            texts.append(f"each first {part} is {f'`{mean}`' if deviation == '0' else spread}")
    return texts


def _evidence(bound: Bound, argument: str | None, effort: Effort) -> Evidence:
    from kinverify.verify.bounds.certify.certificates import stored_scheme
    from kinverify.verify.bounds.checking import gather

    def command(at: str) -> str:
        if argument is None:
            return f"kinverify.check(bound{f', at={at!r}' if at else ''})"
        return shlex.join(["kinverify", "check", argument, *(["--at", at] if at else [])])

    entries: dict[str, Any] = {
        "title": bound.title,
        "source": bound.source,
        "scheme": bound.scheme and [stored_scheme(one.scheme) for one in bound.problems],
        "claim": bound.texts.claims,
        "assume": bound.texts.hypotheses,
    }
    try:
        evidence = gather(bound.problems, entries, command, effort)
    except InputError as error:
        if error.option or argument is None:
            raise
        raise type(error)(f"{argument}: {error.message}") from None
    return replace(evidence, notes=(*bound.texts.readings, *evidence.notes))


def load_bound(path: str | PathLike[str]) -> Bound:
    with entries_of(Path(path)) as entries:
        return Bound(**beside(Path(path), entries))


def load_claim(path: str | PathLike[str]) -> Claim:
    path = Path(path)
    argument = f"./{path}" if str(path).startswith("-") else str(path)
    return load_bound(path).as_claim(path.stem, argument=argument)


def recheck_certificate(
    path: str | PathLike[str],
    pool: Pool | None = None,
    scheme: SchemeLike | Sequence[SchemeLike] = (),
) -> CheckedClaim:
    """A certificate holds its own claim, which the result states, but no scheme built in Python."""
    from kinverify.verify.bounds.certify import certificates, rechecking
    from kinverify.verify.bounds.over_class.explanations import through_upper_ends
    from kinverify.verify.bounds.over_class.reductions import needs_other_potentials

    path = Path(path)
    entries, parts = certificates.load(path)
    own = [read_scheme(one) for one in ([scheme] if isinstance(scheme, SchemeLike) else scheme)]
    try:
        bound = Bound(**certificates.with_own_schemes(entries, own))
        evidence = rechecking.rechecked(bound.problems, parts, pool or Pool())
    except InputError as error:
        raise InputError(f"{path}: {error.message}") from None
    if evidence.verdict.holds and needs_other_potentials(bound.problems[0]):
        evidence = through_upper_ends(bound.problems[0], evidence)
    return CheckedClaim(bound.as_claim(path.stem, expected=Verdict.CERTIFIED), evidence)
