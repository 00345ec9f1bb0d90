"""Every built-in claim, and the groups that they form."""

import re
from dataclasses import replace
from functools import cache
from importlib import import_module

from kinverify.verify.claims import Claim, Source
from kinverify.verify.sources import REFERENCES

# The modules that list claims in `CLAIMS`, each with the topic of those that name no group.
# They import no evidence: see `statements.deferred`.
_STATEMENTS = {
    "dynamics.claims": "dynamics",
    "one_shot.claims": "couplings",
    "non_markovian.claims": "couplings",
    "couplings.claims": "couplings",
    "tv_bounds.claims": "tv-bounds",
    "tv_bounds.markovian_claims": "tv-bounds",
    "tv_bounds.regularisation": "tv-bounds",
    "convergence.claims": "convergence",
    "convergence.acceleration_claims": "convergence",
}
# A claim also belongs to the group named by the key of its source.
TOPICS = {
    "core": "the main results on OBABO couplings, by closed form, high precision and simulation",
    "dynamics": "the diffusion and its schemes: matrices, stationary laws and order",
    "couplings": "one-shot, non-Markovian and other couplings, and the coalescence map",
    "tv-bounds": "upper and lower bounds on the total variation and on P(not met)",
    "convergence": "contraction, relaxation, mixing and acceleration",
    "findings": "statements that fail as printed, and their corrections",
}


@cache
def all_claims() -> tuple[Claim, ...]:
    """The catalogue, by source and then by section, with each claim's groups filled in."""
    claims: list[Claim] = [
        replace(claim, groups=claim.groups or (topic,))
        for name, topic in _STATEMENTS.items()
        for claim in import_module(f"{__package__}.{name}").CLAIMS
    ]
    findings = {
        name for claim in claims if claim.corrected_by for name in (claim.name, claim.corrected_by)
    }
    return tuple(
        _with_derived_groups(claim, is_finding=claim.name in findings)
        for claim in sorted(claims, key=lambda claim: _position(claim.source))
    )


def all_groups() -> dict[str, str]:
    """The name and description of each group that has a claim: topics first, then sources."""
    described = TOPICS | {key: reference.label for key, reference in REFERENCES.items()}
    used = {group for claim in all_claims() for group in claim.groups}
    return {name: text for name, text in described.items() if name in used}


def _with_derived_groups(claim: Claim, *, is_finding: bool) -> Claim:
    derived = ["findings"] * is_finding + ([claim.source.reference] if claim.source else [])
    return replace(claim, groups=tuple(dict.fromkeys((*claim.groups, *derived))))


def _position(source: Source | None) -> tuple[int, ...]:
    if source is None:
        return (len(REFERENCES),)
    number = re.search(r"\d+(\.\d+)*", source.place)
    section = map(int, number[0].split(".")) if number else ()
    return list(REFERENCES).index(source.reference), *section
