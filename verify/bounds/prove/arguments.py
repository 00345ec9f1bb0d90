"""An argument is a list of steps, each of which comes down to signs on the region."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from kinverify.model.formulas import Comparison
from kinverify.symbolic.algebra.inequalities.bernstein import Outcome
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.terms import Condition
from kinverify.verify.bounds.prove.translation import Translation
from kinverify.verify.bounds.wording import link_text
from kinverify.verify.verdicts import Assumption

IDENTITY = "an identity"


@dataclass(frozen=True)
class Obligation:
    # A sentence without its full stop, with formulas in backticks.
    statement: str
    check: Callable[[Domain], Outcome]

    @staticmethod
    def of_signs(statement: str, conditions: Sequence[Condition]) -> "Obligation":
        return Obligation(statement, lambda domain: all_signs(domain, conditions))


@dataclass(frozen=True)
class Argument:
    """One way to show one comparison."""

    # A certificate stores this, so that a recheck tries nothing else.
    name: str
    # How the verdict's summary says it, after "by".
    method: str
    # Called only when the argument is tried, since its algebra may be long.
    obligations: Callable[[], Iterable[Obligation]]
    # How the steps add up to the claim.
    conclusion: str = ""
    assumes: tuple[Assumption, ...] = ()


def all_signs(domain: Domain, conditions: Iterable[Condition]) -> Outcome:
    for condition in sorted(conditions, key=lambda one: one[0].size):
        if (outcome := domain.outcome(*condition)) is not Outcome.PROVED:
            return outcome
    return Outcome.PROVED


def closed_form_arguments(translation: Translation, link: Comparison) -> Iterator[Argument]:
    """A comparison between closed forms is a sign as it stands."""

    def obligations() -> Iterator[Obligation]:
        fresh = translation.afresh()
        conditions, needs = fresh.conditions(link), translation.terms.take_conditions()
        yield Obligation.of_signs(f"{link_text(link)} wherever both sides are defined", conditions)
        if needs:
            yield Obligation.of_signs("both sides are defined on the whole region", needs)

    method = IDENTITY if link.relation == "==" else "the signs of its factors"
    yield Argument("closed form", method, obligations)
