"""Bounds on OBABO's total variation, from the closed form that `bridge_lemmas` establishes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import count

from kinverify.model.formula_text import is_apply
from kinverify.model.formulas import ONE, ZERO, Apply, Comparison, Formula, Name, Number, parts_of
from kinverify.model.schemes import read_scheme
from kinverify.symbolic.algebra.inequalities.bernstein import Outcome
from kinverify.symbolic.algebra.inequalities.domains import Domain
from kinverify.symbolic.algebra.inequalities.prover import Level
from kinverify.verify.bounds.monotonicity import Bounding
from kinverify.verify.bounds.problem import Problem, quantity_of
from kinverify.verify.bounds.prove.arguments import Argument, Obligation, all_signs
from kinverify.verify.bounds.prove.attempts import holds
from kinverify.verify.bounds.prove.bridge_lemmas import SLOPE, BridgeStep, bridge_steps
from kinverify.verify.bounds.prove.translation import Translation
from kinverify.verify.bounds.search.bounding_box import occurs
from kinverify.verify.bounds.solving import filled
from kinverify.verify.catalogue import textbook

_OBABO = read_scheme("OBABO")
_INPUTS = ("gamma", "h", "n", "L", "alpha", "dx", "dv")
COALESCENCE_ASSUMES = (
    textbook.MINKOWSKI,
    textbook.MOMENT_GENERATING_FUNCTION,
    textbook.TV_OF_NORMALS,
)
# The lemmas need envelopes of the fourth order, so no time is spent on lower ones.
_FOR_THE_LEMMAS = Level(cells=1_000, coefficients=200_000, orders=(4,), cuts=9)
_UPPER_ENDS = {
    "tv_slope_lipschitz": SLOPE,
    "tv_slope": f"sqrt(2/pi)*({SLOPE})",
    "tv": f"sqrt(2/pi)*({SLOPE})*sqrt(dx^2 + dv^2)",
}


@cache
def is_shown(step: BridgeStep) -> bool:
    shown = holds(
        *step.claims,
        assume=step.assume,
        define=step.define,
        seconds=math.inf,
        levels=[_FOR_THE_LEMMAS],
    )
    return shown.verdict is not None


def _lemma(step: BridgeStep, domain: Domain) -> Outcome:
    """It takes the same short time for every claim, so the budget does not cut it off."""
    domain.terms.used_envelopes = True
    return Outcome.PROVED if is_shown(step) else Outcome.FAILS


def _curvature_bounds(problem: Problem, curvature: Formula) -> Iterator[Formula]:
    """What may serve as the Lipschitz constant of one quadratic."""
    size = Apply("abs", (curvature,))
    spans = (link for name, span in problem.spans.items() for link in span.conditions(name))
    for link in (*problem.hypotheses, *spans):
        if link.left in (size, curvature) and not isinstance(link.right, Number):
            yield link.right
    yield size


class _UpperEnds:
    """Puts the closed form in place of each total variation, and notes what that needs."""

    def __init__(self, problem: Problem, choice: int) -> None:
        self.problem, self.choice = problem, choice
        self.needs: list[Comparison] = []
        self.has_more_choices = False

    def is_bounded(self, node: Formula) -> bool:
        call = quantity_of(self.problem, node)
        if call is None or self.problem.scheme_of(call).flows != _OBABO.flows:
            return False
        is_of_a_quadratic = self.problem.potential is None or "alpha" in dict(call.settings)
        return call.quantity == "tv_slope_lipschitz" or (
            is_of_a_quadratic and call.quantity in ("tv", "tv_slope")
        )

    def end_of(self, node: Formula, above: bool) -> Formula:
        call = quantity_of(self.problem, node)
        assert call is not None
        given = {name: Name(name) for name in _INPUTS} | dict(call.settings)
        if call.quantity != "tv_slope_lipschitz":
            options = list(_curvature_bounds(self.problem, given["alpha"]))
            self.has_more_choices |= self.choice + 1 < len(options)
            given["L"] = options[min(self.choice, len(options) - 1)]
            self.needs.append(Comparison(Apply("abs", (given["alpha"],)), "<=", given["L"]))

        self.needs += [Comparison(ZERO, "<", given[name]) for name in ("gamma", "h")]
        self.needs += Comparison(ONE, "<=", given["n"]), Comparison(ZERO, "<=", given["L"])
        return filled(_UPPER_ENDS[call.quantity], **given) if above else ZERO


def regularisation_arguments(
    translation: Translation, _: Domain, link: Comparison
) -> Iterator[Argument]:
    problem = translation.problem
    for choice in count():
        ends = _UpperEnds(problem, choice)
        bounding = Bounding(problem, ends.is_bounded, ends.end_of)
        if link.relation not in ("<", "<=") or not bounding.varies_in(link):
            return
        stronger = bounding.strengthened(link)
        left, right = stronger.left, stronger.right
        inside = translation.afresh(problem.defining(bounding.definitions))
        # A minimum is at most each of its parts. A cap such as 1 can only serve against a number.
        parts = parts_of(left) if is_apply(left, "min") else (left,)
        for place, part in enumerate(parts):
            if len(parts) > 1 and isinstance(part, Number) and not isinstance(right, Number):
                continue
            steps = partial(_obligations, inside, left, replace(stronger, left=part), ends.needs)
            name = f"coalescence map {choice}, part {place}"
            yield Argument(name, "the coalescence map", steps, assumes=COALESCENCE_ASSUMES)
        if not ends.has_more_choices:
            return


def _obligations(
    translation: Translation, left: Formula, stronger: Comparison, needs: list[Comparison]
) -> Iterator[Obligation]:
    translation = translation.afresh()
    # The whole side must exist, though only a part of it may be compared.
    translation.value(left)
    conditions = translation.conditions(stronger)
    signs = [one for link in dict.fromkeys(needs) for one in translation.conditions(link)]
    signs += translation.terms.take_conditions()
    yield Obligation.of_signs("both sides are defined on the whole region", signs)
    problem = translation.problem

    def follows(domain: Domain) -> Outcome:
        # The algebra takes a second to fail where a sample takes milliseconds.
        is_false = problem.potential is None and occurs(problem, stronger.right, stronger.left)
        return Outcome.FAILS if is_false else all_signs(domain, conditions)

    yield Obligation(f"the claim follows if `tv_slope_lipschitz <= {SLOPE}`", follows)
    for step in bridge_steps(_OBABO):
        yield Obligation(step.words, partial(_lemma, step))
