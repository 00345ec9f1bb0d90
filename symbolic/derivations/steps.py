"""A derivation's parts: sections of steps, each a sentence, equations and the check run on them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import sympy

from kinverify.model.notebook import Typeset
from kinverify.symbolic.equations import Equation, text
from kinverify.symbolic.symbols import Expression

# Plain words, free of TeX's special characters, between formulas, `Ref`s and `Cite`s.
Sentence: TypeAlias = tuple[str | Expression, ...]

_TITLES = {
    "summary": "Summary",
    "flows": "One step",
    "diffusion": "The diffusion",
    "spectrum": "Eigenvalues and eigenvectors",
    "stability": "Stability",
    "stationary": "The stationary law",
    "power": "Many steps",
    "gramian": "The Gramian",
    "control": "The optimal control",
    "tv": "The exact total variation distance",
    "one-shot": "The iterated one-shot coupling",
    "order": "The weak order",
}


def _related(relation: str, *sides: Expression) -> Equation:
    return Equation(tuple(sympy.sympify(side, strict=True) for side in sides), relation)


equal, less, greater, at_least, unequal = (
    partial(_related, relation) for relation in ("=", "<", ">", ">=", "!=")
)


def say(words: str, *formulas: Expression) -> Sentence:
    """A sentence with a formula, a name or another sentence in the place of each `{}`."""
    first, *rest = words.split("{}")
    parts = [first]
    for formula, following in zip(formulas, rest, strict=True):
        parts += [*formula, following] if isinstance(formula, tuple) else [formula, following]
    return tuple(parts)


@dataclass(frozen=True)
class Ref:
    """The display of the step with this label. The words stand in where it is not on the page."""

    label: str
    words: str


@dataclass(frozen=True)
class Cite:
    """A key of `verify.sources.REFERENCES`, and the place in that work."""

    reference: str
    place: str = ""


@dataclass(frozen=True)
class Passage:
    kind: Literal["lemma", "proof"]
    title: str = ""


@dataclass(frozen=True)
class Step(Typeset):
    sentence: Sentence
    equations: tuple[Equation, ...] = ()
    # What was run on these very equations. A definition or a remark has nothing to check.
    check: str | None = None
    # Consecutive steps of one block make one lemma or one proof.
    block: Passage | None = None
    label: str = ""
    # Whether its display takes a number in the labels of its section. If not, it goes by `label`.
    counted: bool = True

    def labelled(self, label: str) -> "Step":
        return replace(self, label=label)

    def named(self, label: str) -> "Step":
        return replace(self, label=label, counted=False)

    @property
    def plain_sentence(self) -> str:
        return "".join(map(plain, self.sentence))


def plain(part: str | Ref | Cite | Equation | Expression) -> str:
    match part:
        case str():
            return part
        case Ref():
            return part.words
        case Cite():
            return f"[{', '.join(filter(None, (part.reference, part.place)))}]"
    return text(part)


def lemma(title: str, *steps: Step) -> tuple[Step, ...]:
    return tuple(replace(step, block=Passage("lemma", title)) for step in steps)


def proof(*steps: Step) -> tuple[Step, ...]:
    return tuple(replace(step, block=Passage("proof")) for step in steps)


@dataclass(frozen=True)
class Section(Typeset):
    key: str
    steps: tuple[Step, ...]

    @property
    def title(self) -> str:
        return _TITLES[self.key]
