"""Schemes as data: sequences of sub-flows, acting left to right."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache, partialmethod
from typing import Any, NoReturn, TypeAlias

from kinverify.model import flows
from kinverify.model.arithmetic import ABSENT, Arithmetic, Real, Relaxation
from kinverify.model.errors import InputError, quoted, suggestion
from kinverify.model.flows import (
    LETTERS,
    PHASE_SPACE,
    STEP_PARAMETERS,
    THERMOSTAT,
    WHOLE_STATE,
    Coordinates,
    Flow,
    Stage,
    is_absent,
)
from kinverify.model.limits import MAX_WORD_LENGTH


class _Spelled:
    """A coefficient, known by the operations that make it.

    It refuses to mix with a float or a `Fraction`, or to be compared, as a rigorous number must.
    """

    def __init__(self, operation: object, *operands: object) -> None:
        if not all(isinstance(operand, _Spelled | int) for operand in operands):
            raise TypeError("a number from outside its arithmetic")
        self.parts = operation, *operands

    def _with(self, operation: str, *others: object) -> "_Spelled":
        return _Spelled(operation, self, *others)

    __add__ = __radd__ = partialmethod(_with, "+")
    __mul__ = __rmul__ = partialmethod(_with, "*")
    __sub__, __rsub__ = partialmethod(_with, "-"), partialmethod(_with, "from")
    __truediv__, __rtruediv__ = partialmethod(_with, "/"), partialmethod(_with, "into")
    __neg__ = partialmethod(_with, "neg")

    def __pow__(self, exponent: int) -> "_Spelled":
        if not isinstance(exponent, int):
            raise TypeError("an exponent that is not an int, where arithmetic.sqrt or exp would do")
        return self._with("^", exponent)

    def __bool__(self, *other: object) -> NoReturn:
        raise TypeError("a comparison")

    __eq__ = __bool__

    @cached_property
    def digest(self) -> str:
        return _digest(self.parts)

    def __repr__(self) -> str:
        return self.digest


def _digest(parts: object) -> str:
    # Imported here, since few commands need it and all start through this file.
    from hashlib import sha256

    return sha256(repr(parts).encode()).hexdigest()


class _Spelling(Arithmetic[Any]):
    def number(self, value: Fraction | int) -> _Spelled:
        return _Spelled("number", value.numerator, value.denominator)

    def exp(self, z: _Spelled) -> _Spelled:
        return self._of("exp", z)

    def sqrt(self, z: _Spelled) -> _Spelled:
        return self._of("sqrt", z)

    def relaxation(self, function: Relaxation, z: _Spelled) -> _Spelled:
        return self._of((function.polynomial, function.weight_and_rate, function.order), z)

    def _of(self, function: object, z: object) -> _Spelled:
        if not isinstance(z, _Spelled):
            raise TypeError(f"a function of {z!r}, where arithmetic.number should make the number")
        return _Spelled(function, z)


@dataclass(frozen=True)
class Scheme:
    """A sequence of sub-flows. A flow that occurs k times takes h/k each time.

    Its state, parameters and random inputs are those that its flows declare. The diffusion's own
    kernel, `exact`, has no sub-flows: each route integrates `flows.diffusion_drift` in its own way.

    >>> scheme = read_scheme("LM")
    >>> scheme.state, scheme.visible, scheme.parameters, scheme.normals
    (('x', 'r'), ('x',), ('h', 'alpha'), 1)
    """

    name: str
    flows: tuple[Flow, ...]
    # Whether the stages of `proposal` are accepted or rejected. Rejection flips the velocity.
    metropolis: bool = False
    description: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "flows", tuple(self.flows))

    @property
    def phrase(self) -> str:
        """How it stands in a sentence."""
        return self.description or self.name

    @cached_property
    def state(self) -> Coordinates:
        """What the chain holds for each coordinate."""
        declared = {name for flow in self.flows for name in flow.state} or set(PHASE_SPACE)
        return tuple(name for name in WHOLE_STATE if name in declared)

    @cached_property
    def visible(self) -> Coordinates:
        """The state without its memory. Starts, gaps and laws concern these coordinates."""
        return tuple(name for name in self.state if name in PHASE_SPACE)

    @cached_property
    def memory(self) -> Coordinates:
        """What a step hands to the next. It starts as a fresh draw of `memory_variance`."""
        return self.state[len(self.visible) :]

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """Which of gamma, h and the curvature alpha the model takes."""
        declared = {name for flow in self.flows for name in flow.parameters} or STEP_PARAMETERS
        return tuple(name for name in STEP_PARAMETERS if name in declared)

    @cached_property
    def form(self) -> tuple[Stage[Any], ...]:
        """The stages at arbitrary parameters, which show the terms that each one has."""
        return self.stages(_Spelled("gamma"), _Spelled("h"), _Spelling())

    @property
    def fingerprint(self) -> str:
        """Changes with any formula of the flows. A file holds it for a scheme of the user's own."""
        # Not from `form`, since a flow may read a variable that has changed since.
        terms = [
            sorted((name, part) for name, part in vars(stage).items() if not is_absent(part))
            for stage in self.stages(_Spelled("gamma"), _Spelled("h"), _Spelling())
        ]
        tested = list(self.proposal) if self.metropolis else None
        return _digest((self.state, self.parameters, tested, terms))

    @property
    def is_built_in(self) -> bool:
        """Whether its name alone gives it back."""
        try:
            return read_scheme(self.name) == self
        except InputError:
            return False

    @cached_property
    def normals(self) -> int:
        """How many standard normals a step draws for each coordinate."""
        return sum(stage.normals for stage in self.form) if self.flows else len(PHASE_SPACE)

    @property
    def uniforms(self) -> int:
        """How many uniform numbers a step draws in all."""
        return int(self.metropolis)

    @property
    def uses_force(self) -> bool:
        return not self.flows or any(stage.uses_force for stage in self.form)

    @property
    def proposal(self) -> range:
        """The stages that a Metropolis test covers: all but the thermostats at either end."""
        inner = [index for index, flow in enumerate(self.flows) if flow != THERMOSTAT]
        return range(inner[0], inner[-1] + 1) if inner else range(0)

    @cached_property
    def shares(self) -> tuple[Fraction, ...]:
        """The part of the step that each sub-flow takes."""
        return tuple(Fraction(1, self.flows.count(flow)) for flow in self.flows)

    def stages(self, gamma: Real, h: Real, arithmetic: Arithmetic[Real]) -> tuple[Stage[Real], ...]:
        stages: list[Stage[Real]] = []
        for flow, share, first in zip(self.flows, self.shares, self._first_places, strict=True):
            if first < len(stages):
                stages.append(stages[first])
            else:
                stages.append(flow.stage(gamma, h / share.denominator, arithmetic))
        return tuple(stages)

    @cached_property
    def _first_places(self) -> tuple[int, ...]:
        return tuple(map(self.flows.index, self.flows))

    def memory_variance(self, gamma: Real, h: Real, arithmetic: Arithmetic[Real]) -> Real:
        """The variance of the carried noise between two steps, and so before the first."""
        drawn = (stage.var_r for stage in reversed(self.stages(gamma, h, arithmetic)))
        return next((variance for variance in drawn if not is_absent(variance)), ABSENT)

    def __str__(self) -> str:
        return self.name


SchemeLike: TypeAlias = Scheme | str


@lru_cache(maxsize=256)
def _word(letters: str, name: str | None = None, metropolis: bool = False) -> Scheme:
    return Scheme(name or letters, tuple(LETTERS[letter] for letter in letters), metropolis)


NAMED_SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("exact", (), description="the diffusion's exact kernel"),
        Scheme("EM", (flows.EULER,)),
        Scheme("SES", (flows.FROZEN_FORCE,)),
        _word("AVA", "SPV"),
        _word("VAV", "SVV"),
        # Grønbech-Jensen and Farago's update is BAOAB with a midpoint rule for O.
        Scheme(
            "GJF", (flows.KICK, flows.DRIFT, flows.MIDPOINT_THERMOSTAT, flows.DRIFT, flows.KICK)
        ),
        Scheme("BBK", flows.BBK),
        Scheme("SGHMC", (flows.DRIFT, flows.VELOCITY_EULER)),
        _word("OBABO", "OBABO-MH", metropolis=True),
        Scheme("overdamped", (flows.OVERDAMPED_EULER,), description="the overdamped Euler scheme"),
        Scheme("MALA", (flows.OVERDAMPED_EULER,), metropolis=True),
        Scheme("LM", flows.LM),
        Scheme("Kolmogorov", (flows.INTEGRATED_BROWNIAN,), description="the Kolmogorov diffusion"),
    )
}
_BY_UPPER_CASE = {name.upper(): scheme for name, scheme in NAMED_SCHEMES.items()}


def read_scheme(value: SchemeLike, option: str = "scheme") -> Scheme:
    """A named scheme, or any word in A, B, O, U and V, perhaps with -MH, in either letter case.

    >>> [str(share) for share in read_scheme("baoab").shares]
    ['1/2', '1/2', '1', '1/2', '1/2']
    """
    if isinstance(value, Scheme):
        return _checked(value, option)
    word = "".join(str(value).split()).upper()
    if word in _BY_UPPER_CASE:
        return _BY_UPPER_CASE[word]
    metropolis, word = word.endswith("-MH"), word.removesuffix("-MH")
    if metropolis and word in _BY_UPPER_CASE:
        raise InputError(
            f"{quoted(value)} is not known: -MH follows a word in {', '.join(LETTERS)}, and the "
            "overdamped step with a Metropolis test is MALA",
            option,
        )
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
    return _word(word, f"{word}-MH", metropolis=True) if metropolis else _word(word)


def _checked(scheme: Scheme, option: str) -> Scheme:
    """A user's own scheme, unless its flows round, or act on more than they declare."""
    advice = (
        "compare no numbers, and write t / 2, or arithmetic.number(Fraction(9, 10)), in place of "
        "a float or a Fraction"
    )
    try:
        coefficients = [part for stage in scheme.form for part in vars(stage).values()]
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"has a flow that cannot be evaluated ({error}): {advice}", option
        ) from None
    if not all(isinstance(part, _Spelled | int) for part in coefficients):
        raise InputError(f"has a coefficient outside its arithmetic: {advice}", option)
    for flow, stage in zip(scheme.flows, scheme.form, strict=True):
        terms = {
            "v": (stage.x_from_v, stage.v_from_force, stage.v_from_r, stage.var_v),
            "r": (stage.x_from_r, stage.v_from_r, stage.var_r),
        }
        for name in terms.keys() - set(scheme.state):
            if not all(map(is_absent, terms[name])):
                raise InputError(f"has the flow {flow.letter}, whose state lacks {name!r}", option)
    if scheme.memory and all(is_absent(stage.var_r) for stage in scheme.form):
        raise InputError("carries a noise r, but none of its flows draws it (var_r)", option)
    return scheme


def read_linear_scheme(value: SchemeLike, option: str = "scheme") -> Scheme:
    """A scheme whose step is an affine Gaussian map on quadratic potentials."""
    scheme = read_scheme(value, option)
    if scheme.metropolis:
        raise InputError(
            f"{scheme} has an accept-reject step, so it has no closed form; use simulate", option
        )
    return scheme
