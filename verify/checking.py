"""`check`: gather the evidence on claims, and compare each verdict with the one expected."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product, starmap
from os import PathLike
from pathlib import Path
from typing import Literal, overload

from kinverify.model.errors import InconclusiveError, InputError, quoted, suggestion
from kinverify.model.limits import MAX_SECONDS
from kinverify.model.notebook import Typeset
from kinverify.model.numbers import NumberLike, read_assignments, read_positive, read_seed
from kinverify.model.progress import progress
from kinverify.model.schemes import SchemeLike
from kinverify.model.tokens import match_name, spell_out
from kinverify.numeric.parallel import Pool, read_pool
from kinverify.verify.catalogue.registry import all_claims
from kinverify.verify.claims import CheckedClaim, Claim, Effort
from kinverify.verify.selection import ClaimLike, built_in, is_built_in, select_claims
from kinverify.verify.verdicts import Evidence, Verdict

# Below this, starting the worker processes costs more than they save.
_CLAIMS_WORTH_SPREADING = 8
_AS_STATED = "the statement under its hypotheses, and nothing else"


@dataclass(frozen=True)
class CheckResult(Typeset):
    claims: tuple[CheckedClaim, ...]

    @property
    def as_expected(self) -> bool:
        return all(checked.as_expected for checked in self.claims)

    @property
    def failed(self) -> bool:
        """Whether the evidence goes against an expected verdict, rather than falling short."""
        return any(checked.failed for checked in self.claims)

    def __getitem__(self, name: str) -> CheckedClaim:
        return {checked.name: checked for checked in self.claims}[name]

    def __iter__(self) -> Iterator[CheckedClaim]:
        return iter(self.claims)

    def __bool__(self) -> bool:
        """So that `assert check(...)` cannot pass on a refuted claim."""
        return self.as_expected


@overload
def check(*claims: ClaimLike | Iterable[ClaimLike], list: Literal[True]) -> tuple[Claim, ...]: ...


@overload
def check(
    *claims: ClaimLike | Iterable[ClaimLike],
    list: Literal[False] = ...,
    sharpen: str | Sequence[str] = ...,
    certify: bool = ...,
    thorough: bool = ...,
    at: str | Mapping[str, NumberLike] | None = ...,
    budget: NumberLike = ...,
    certificate: str | PathLike[str] | None = ...,
    recheck: str | PathLike[str] | None = ...,
    scheme: SchemeLike | Sequence[SchemeLike] = ...,
    seed: NumberLike = ...,
    workers: NumberLike | None = ...,
    scheduler: str | None = ...,
) -> CheckResult: ...


def check(
    *claims: ClaimLike | Iterable[ClaimLike],
    list: bool = False,
    sharpen: str | Sequence[str] = (),
    certify: bool = False,
    thorough: bool = False,
    at: str | Mapping[str, NumberLike] | None = None,
    budget: NumberLike = Effort.budget,
    certificate: str | PathLike[str] | None = None,
    recheck: str | PathLike[str] | None = None,
    scheme: SchemeLike | Sequence[SchemeLike] = (),
    seed: NumberLike = 0,
    workers: NumberLike | None = None,
    scheduler: str | None = None,
) -> CheckResult | tuple[Claim, ...]:
    """Check built-in claims (by name or group), claim files and `Bound`s; by default, all.

    The keywords are the options of `kinverify check`. With `list`, the claims are only returned.
    `scheme` gives `recheck` the schemes of your own that its certificate names.
    """
    if recheck is not None:
        if claims or list or sharpen or certify or at or certificate:
            raise InputError("takes a certificate alone, which holds its own claim", "recheck")
        from kinverify.verify.bounds.api import recheck_certificate

        pool = read_pool(workers, scheduler)
        return CheckResult((recheck_certificate(Path(recheck), pool, scheme),))
    if scheme:
        raise InputError("is only for recheck: a claim names its own scheme", "scheme")
    chosen = select_claims(claims)
    if list:
        return chosen
    if certificate is not None and len(chosen) != 1:
        raise InputError(f"saves one claim, but {len(chosen)} were chosen", "certificate")
    effort = Effort(
        thorough=thorough,
        seed=read_seed(seed),
        sharpen=_read_constants(sharpen, chosen),
        certify=certify or certificate is not None,
        budget=read_budget(budget),
        certificate=None if certificate is None else Path(certificate),
        at=read_assignments(at or {}, "at"),
        pool=read_pool(workers, scheduler),
    )
    for option, claim in product(("at", "certificate"), chosen):
        if getattr(effort, option) and not claim.has_ranges:
            cause = f"needs a claim over parameter ranges, and {quoted(claim.name)} is not one"
            raise InputError(cause, option)
    if effort.at:
        # Otherwise the verdict would stand under values that were not checked.
        point = ", ".join(f"`{name} = {value}`" for name, value in effort.at.items())
        restriction = f" Checked only with {point}, in place of what is stated."
        chosen = tuple(replace(one, statement=one.statement + restriction) for one in chosen)
    return check_claims(chosen, effort)


def read_budget(seconds: NumberLike) -> float:
    return float(min(read_positive(seconds, "budget"), Fraction(MAX_SECONDS)))


def check_claims(claims: Sequence[Claim], effort: Effort) -> CheckResult:
    """Each claim is checked together with all those that it rests on, and each of them once."""
    # Options that restrict or extend a claim are meant for the chosen ones alone.
    plain = Effort(thorough=effort.thorough, seed=effort.seed, pool=effort.pool)
    chosen = {claim.name: claim for claim in claims if _stands_for_built_in(claim)}
    supports = _supports(claims, chosen)
    extra = [claim for name, claim in supports.items() if name not in chosen]
    tasks = [*((claim, effort) for claim in claims), *((claim, plain) for claim in extra)]
    # Claim files take the longest, so they go first, and no worker ends long after the others.
    tasks.sort(key=lambda task: not task[0].has_ranges)
    own = {id(claim): found for (claim, _), found in zip(tasks, _gather_all(tasks), strict=True)}

    def supported(claim: Claim) -> Evidence:
        if not claim.depends_on:
            return own[id(claim)]
        others = {name: supported(supports[name]) for name in claim.depends_on}
        return own[id(claim)].resting_on(others)

    def checked(claim: Claim) -> CheckedClaim:
        correction = built_in(claim.corrected_by) if claim.corrected_by else None
        return CheckedClaim(claim, supported(claim), correction)

    return CheckResult(tuple(map(checked, claims)))


def _stands_for_built_in(claim: Claim) -> bool:
    """A file that shares a built-in claim's name does not, nor a claim that `at` has cut down."""
    return bool(claim.groups) and any(
        (claim.name, claim.statement) == (known.name, known.statement) for known in all_claims()
    )


def _supports(claims: Iterable[Claim], chosen: Mapping[str, Claim]) -> dict[str, Claim]:
    """The claims that these depend on, directly or through others."""
    found: dict[str, Claim] = {}
    pending = [name for claim in claims for name in claim.depends_on]
    for name in pending:
        if name not in found:
            found[name] = chosen.get(name) or built_in(name)
            pending += found[name].depends_on
    return found


def _gather_all(tasks: Sequence[tuple[Claim, Effort]]) -> list[Evidence]:
    if len(tasks) == 1:
        # A single claim shows its own progress.
        return [_gather(*tasks[0])]
    gathered: Iterable[Evidence] = starmap(_gather, tasks)
    if len(tasks) >= _CLAIMS_WORTH_SPREADING and all(
        is_built_in(claim) and not effort.certify for claim, effort in tasks
    ):
        named = [(claim.name, replace(effort, pool=Pool())) for claim, effort in tasks]
        gathered = tasks[0][1].pool.map(_gather_built_in, named)
    results = []
    with progress("checking claims", len(tasks)) as advance:
        for evidence in gathered:
            results.append(evidence)
            advance(1)
    return results


def _gather(claim: Claim, effort: Effort) -> Evidence:
    """A claim's own evidence, before the claims that it depends on are taken into account."""
    sharpen = tuple(name for name in effort.sharpen if name in claim.constants)
    try:
        evidence = claim.evidence(replace(effort, sharpen=sharpen))
    except InconclusiveError as error:
        evidence = Evidence(Verdict.UNDECIDED, str(error), in_doubt=True)
    return replace(evidence, scope=evidence.scope or claim.scope or _AS_STATED)


def _gather_built_in(task: tuple[str, Effort]) -> Evidence:
    name, effort = task
    return _gather(built_in(name), effort)


def _read_constants(names: str | Sequence[str], claims: Sequence[Claim]) -> tuple[str, ...]:
    known = {constant for claim in claims for constant in claim.constants}
    text = names if isinstance(names, str) else ",".join(names)
    wanted: list[str] = []
    for name in map(spell_out, text.replace(",", " ").split()):
        match = match_name(name, known)
        if match is None:
            hint = suggestion(name, known) or f"; they have: {', '.join(sorted(known)) or 'none'}"
            raise InputError(f"{quoted(name)} is no constant of the chosen claims{hint}", "sharpen")
        wanted.append(match)
    return tuple(dict.fromkeys(wanted))
