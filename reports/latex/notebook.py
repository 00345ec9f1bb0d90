"""Results as a notebook shows them: numbers as aligned mathematics, and claims as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

from kinverify.model.numbers import write_number
from kinverify.numeric.arithmetic.confirmed import Confirmed
from kinverify.numeric.exact.results import ExactResult
from kinverify.numeric.mixing.results import Distance, GaussianMixing, KappaScaling
from kinverify.reports.latex.escaping import escape, listed
from kinverify.reports.latex.naming import rate_text
from kinverify.reports.latex.prose import bare_formula, formula_box, prose, rewritten_text
from kinverify.verify.checking import CheckResult
from kinverify.verify.claims import CheckedClaim, Claim
from kinverify.verify.sources import source_label

if TYPE_CHECKING:
    from kinverify.numeric.simulation.results import Simulation
    from kinverify.symbolic.api import Derivation

_EXACT_QUANTITIES = {
    "tv": "tv",
    "met": "1 - tv",
    "energy": "energy",
    "kl": "kl",
    "renyi": "D_{order}",
    "one_shot": "one_shot",
    "one_shot_met": "1 - one_shot",
    "theta": "Theta_n",
}


def typeset(result: object, form: str) -> str | None:
    """`form` is "latex" or "markdown". A notebook prefers Markdown, and LaTeX serves an export."""
    match result:
        case Claim() | CheckedClaim():
            fields = _fields(result)
        case CheckResult(claims=(only,)):
            fields = _fields(only)
        case CheckResult() if form == "markdown":
            rows = [
                (one.name, one.verdict, one.claim.statement, one.scope, _rests_on(one))
                for one in result
            ]
            return _markdown_table(("claim", "verdict", "statement", "scope", "rests on"), rows)
        case CheckResult():
            fields = ((f"{one.name}: {one.verdict}", _in_brief(one)) for one in result)
        case _ if form != "latex":
            return None
        case _ if type(result).__module__.startswith("kinverify.symbolic"):
            # Other results are shown without loading SymPy.
            from kinverify.reports.latex.derivation import notebook_latex

            return notebook_latex(cast("Derivation", result))
        case _:
            return _numbers(result)
    if form == "latex":
        return "\n\n".join(rf"\textbf{{{escape(name)}.}} {prose(text)}" for name, text in fields)
    return "\n\n".join(f"**{_plain(name)}.** {_markdown(text)}" for name, text in fields)


def _fields(result: Claim | CheckedClaim) -> Iterator[tuple[str, str]]:
    claim = result if isinstance(result, Claim) else result.claim
    yield claim.title, claim.statement
    if claim.hypotheses:
        yield "Hypotheses", "; ".join(claim.hypotheses)
    if isinstance(result, Claim):
        return
    evidence = result.evidence
    yield f"Verdict: {evidence.verdict}", evidence.summary
    if evidence.scope:
        yield "Scope", evidence.scope
    if rests_on := _rests_on(result):
        yield "Rests on", rests_on
    if evidence.false_alarm_rate is not None:
        yield "False-alarm rate", f"at most `{rate_text(evidence.false_alarm_rate)}`"
    if evidence.witness:
        yield (
            "Witness",
            ", ".join(f"`{name} = {value}`" for name, value in evidence.witness.items()),
        )
    if result.correction:
        yield "Correction", result.correction.statement
    for name, sharp in evidence.sharp.items():
        ends = {"stated": sharp.stated, "witnessed": sharp.witnessed, "certified": sharp.certified}
        yield "Constant", ", ".join(f"{end} `{name} = {at}`" for end, at in ends.items() if at)


def _rests_on(checked: CheckedClaim) -> str:
    uses = (f"{name} ({verdict})" for name, verdict in checked.evidence.proof.depends_on.items())
    known = (f"{one.name} (assumed, from {source_label(one.reference)})" for one in checked.assumes)
    return listed([*uses, *known])


def _in_brief(checked: CheckedClaim) -> str:
    parts = {"Scope": checked.scope, "Rests on": _rests_on(checked)}
    sentences = (f"{name}: {text}." for name, text in parts.items() if text)
    return " ".join([checked.claim.statement, *sentences])


def _plain(text: str) -> str:
    escaped = re.sub(r"[\\`*_{}\[\]<>#|&~!]", r"\\\g<0>", " ".join(text.split("\n")))
    # In an element of its own, a dollar sign cannot open a formula.
    return escaped.replace("$", r"<span>\$</span>")


def _markdown(text: str) -> str:
    def formula(inner: str, stop: str) -> str:
        box = formula_box(inner)
        return (f"${box.unbroken}$" if box else _plain(inner)) + stop

    return rewritten_text(text, _plain, formula)


def _markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, [":--"] * len(header), *(map(_markdown, row) for row in rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _numbers(result: object) -> str:
    if isinstance(result, Confirmed):
        return f"${_mathematics(result.text)}$"
    rows = list(_rows(result))
    body = r" \\ ".join(" & ".join(map(_mathematics, row)) for row in rows)
    return rf"$\begin{{array}}{{{'l' * len(rows[0])}}} {body} \end{{array}}$"


def _mathematics(text: str) -> str:
    box = bare_formula(text)
    return box.unbroken if box else rf"\text{{{re.sub('[_^]', ' ', text)}}}"


def _rows(result: object) -> Iterator[tuple[str, ...]]:
    match result:
        case ExactResult():
            return _exact_rows(result)
        case GaussianMixing():
            return _mixing_rows(result)
        case KappaScaling():
            return _scaling_rows(result)
    return _simulation_rows(cast("Simulation", result))


def _distance(distance: Distance) -> str:
    return distance.value or f"[{distance.lower}, {distance.upper}]"


def _mixing_rows(result: GaussianMixing) -> Iterator[tuple[str, ...]]:
    yield "n", "TV to the stationary law", "TV to the target"
    for point in result.curve:
        yield str(point.n), _distance(point.to_stationary), _distance(point.to_target)
    yield "inf", "0", _distance(result.floor)
    within = f"steps to stay within {write_number(result.epsilon)}"
    yield (
        within,
        str(result.time),
        str(result.time_to_target or "never: the floor is too high"),
    )


def _scaling_rows(result: KappaScaling) -> Iterator[tuple[str, ...]]:
    yield "kappa", "steps of OBABO", "its floor", "steps of overdamped Euler", "its floor"
    for row in result.rows:
        kinetic = str(row.kinetic), _distance(row.kinetic_floor)
        overdamped = str(row.overdamped), _distance(row.overdamped_floor)
        yield write_number(row.kappa), *kinetic, *overdamped


def _simulation_rows(result: "Simulation") -> Iterator[tuple[str, ...]]:
    low, high = result.interval
    yield "coupling", f"{result.coupling}, {result.pairs:,} pairs of {result.scheme}"
    yield "P(not_met)", f"{result.not_met:.6g} ± {result.stderr:.2g}"
    yield f"interval at {result.confidence:g}", f"[{low:.6g}, {high:.6g}]"
    if result.distance is not None:
        yield "mean distance", f"{result.distance.mean:.6g} ± {result.distance.stderr:.2g}"
    yield from (("note", note) for note in result.notes)


def _exact_rows(result: ExactResult) -> Iterator[tuple[str, ...]]:
    for name, symbol in _EXACT_QUANTITIES.items():
        label = symbol.replace("D_{order}", f"Renyi({write_number(result.renyi_order)})")
        if name in result.values:
            yield label, result.values[name].text
        elif name in result.reasons:
            yield label, "inf" if name in result.infinite else result.reasons[name]
