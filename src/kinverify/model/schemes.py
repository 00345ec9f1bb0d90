"""Schemes as data: sequences of sub-flows, acting left to right."""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from kinverify.model import flows
from kinverify.model.arithmetic import Arithmetic, Scalar
from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.flows import LETTERS, Flow, Stage
from kinverify.model.limits import MAX_WORD_LENGTH


@dataclass(frozen=True)
class Scheme:
    """A sequence of sub-flows. A flow that occurs k times takes h/k each time.

    The diffusion's own kernel, `exact`, has no sub-flows: each route integrates
    `flows.diffusion_drift` in its own way, for quadratic potentials only.
    """

    name: str
    flows: tuple[Flow, ...]
    has_velocity: bool = True
    has_friction: bool = True
    # The stages between the first and the last are a proposal; rejection flips the velocity.
    metropolis: bool = False

    @property
    def is_diffusion(self) -> bool:
        return not self.flows

    @property
    def shares(self) -> tuple[Fraction, ...]:
        """The part of the step that each sub-flow takes."""
        counts = Counter(self.flows)
        return tuple(Fraction(1, counts[flow]) for flow in self.flows)

    def stages(self, gamma: Scalar, h: Scalar, arithmetic: Arithmetic) -> tuple[Stage, ...]:
        stage_of = {
            flow: flow.stage(gamma, h / count, arithmetic)
            for flow, count in Counter(self.flows).items()
        }
        return tuple(stage_of[flow] for flow in self.flows)

    def __str__(self) -> str:
        return self.name


SchemeLike: TypeAlias = Scheme | str


def _word(letters: str, name: str | None = None) -> Scheme:
    return Scheme(name or letters, tuple(LETTERS[letter] for letter in letters))


NAMED_SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("exact", ()),
        Scheme("EM", (flows.EULER,)),
        Scheme("SES", (flows.FROZEN_FORCE,)),
        _word("AVA", "SPV"),
        _word("VAV", "SVV"),
        # Grønbech-Jensen and Farago's update is BAOAB with a midpoint rule for O.
        Scheme(
            "GJF", (flows.KICK, flows.DRIFT, flows.MIDPOINT_THERMOSTAT, flows.DRIFT, flows.KICK)
        ),
        replace(_word("OBABO", "OBABO-MH"), metropolis=True),
        Scheme("overdamped", (flows.OVERDAMPED_EULER,), has_velocity=False, has_friction=False),
        Scheme("Kolmogorov", (flows.INTEGRATED_BROWNIAN,), has_friction=False),
    )
}
_BY_UPPER_CASE = {name.upper(): scheme for name, scheme in NAMED_SCHEMES.items()}


def read_scheme(value: SchemeLike, option: str = "scheme") -> Scheme:
    """A named scheme, or any word in A, B, O, U and V, in either letter case.

    >>> [str(share) for share in read_scheme("baoab").shares]
    ['1/2', '1/2', '1', '1/2', '1/2']
    """
    if isinstance(value, Scheme):
        return value
    word = "".join(str(value).split()).upper()
    if word in _BY_UPPER_CASE:
        return _BY_UPPER_CASE[word]
    if len(word) > MAX_WORD_LENGTH:
        raise InputError(f"is longer than the limit of {MAX_WORD_LENGTH} letters", option)
    unknown = [letter for letter in word if letter not in LETTERS]
    if unknown or not word:
        cause = f"{quoted(value)} has the unknown letter {unknown[0]!r}" if word else "is empty"
        raise InputError(
            f"{cause}: use a word in {', '.join(LETTERS)}, or one of {', '.join(NAMED_SCHEMES)}"
            + suggestion(word, NAMED_SCHEMES),
            option,
        )
    return _word(word)


def read_linear_scheme(value: SchemeLike, option: str = "scheme") -> Scheme:
    """A scheme whose step is an affine Gaussian map on quadratic potentials."""
    scheme = read_scheme(value, option)
    if scheme.metropolis:
        raise InputError(
            f"{scheme} has an accept-reject step, so it has no closed form; use simulate", option
        )
    return scheme
