"""Naming the scheme that a measured kernel belongs to."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, groupby

import numpy as np

from kinverify.model.errors import InputError, suggestion
from kinverify.model.flows import LETTERS, Coordinates, Flow
from kinverify.model.schemes import NAMED_SCHEMES, Scheme, SchemeLike, read_scheme
from kinverify.numeric.arithmetic.floats import FLOATS
from kinverify.verify.auditing.identify.reference import DIFFUSION, Leapfrog, ReferenceStep
from kinverify.verify.auditing.probe.measurements import Measurement

_COMMON_WORDS = (
    "BAOAB OBABO ABOBA OABAO AOBOA BOAOB BAOA AOAB BAO OBA ABO AOB BOA OAB OBAB BABO ABAO OABA "
    "UBU BUB BU UB AV VA"
)
# Those that have a force.
_NAMED = {name: scheme for name, scheme in NAMED_SCHEMES.items() if scheme.uses_force}
_COMMON = [
    *map(read_scheme, _COMMON_WORDS.split()),
    *(scheme for scheme in _NAMED.values() if scheme.flows and not scheme.metropolis),
]
# Each set of letters takes the drift, the force and the friction exactly once.
_ALPHABETS = ("ABO", "BU", "AV")
LONGEST_WORD = 9


def read_audited_scheme(value: SchemeLike) -> Scheme:
    try:
        scheme = read_scheme(value)
    except InputError as error:
        cause, has_list, _ = error.message.partition(": use a word")
        if not has_list:
            raise
        choices = f"a word in {', '.join(LETTERS)}, perhaps with -MH, or one of {', '.join(_NAMED)}"
        raise InputError(
            f"{cause}: use {choices}{suggestion(str(value), _NAMED)}", "scheme"
        ) from None
    if "alpha" not in scheme.parameters:
        raise InputError(f"{scheme} cannot be audited, since it is no Langevin scheme", "scheme")
    proposal = [scheme.flows[index] for index in scheme.proposal]
    if scheme.metropolis and (not proposal or proposal != proposal[::-1]):
        raise InputError(
            f"{scheme} cannot be audited: what lies between the outer O steps must read the same "
            "backwards, or no acceptance ratio makes it exact",
            "scheme",
        )
    return scheme


def common_schemes(state: Coordinates, has_memory: bool = False) -> list[Scheme]:
    """Those that code with this state may be, the likeliest first."""
    return [s for s in _COMMON if s.visible == state and (has_memory or not s.memory)]


def conventions(scheme: Scheme, half_step: bool) -> list[ReferenceStep]:
    """The forms in which code may be this scheme, the standard one first."""
    if not half_step:
        shares = (1.0,) if "v" in scheme.visible else (1.0, 0.5)
        return [ReferenceStep(scheme, share) for share in shares]
    moves = [index for index, stage in enumerate(scheme.form) if stage.moves_x]
    # Otherwise the displacement does not determine the velocity under a non-linear force.
    drifts_freely = moves and not any(
        s.uses_force for s in scheme.form[moves[0] + 1 : moves[-1] + 1]
    )
    kinds = list(Leapfrog) if drifts_freely else [Leapfrog.BEHIND, Leapfrog.AHEAD]
    return [
        ReferenceStep(scheme, 1.0, kind, on_site) for on_site in (False, True) for kind in kinds
    ]


def distance(found: Measurement, reference: ReferenceStep) -> float:
    expected = reference.law(found.setting)
    noise = found.noise_is_known * np.abs(found.kernel.covariance - expected.covariance).max()
    return found.kernel.distance_to(expected, noise_weight=0) + float(noise) / 10


def as_expected(scheme: Scheme, found: Measurement, half_step: bool) -> ReferenceStep:
    """Half-step velocities may be of any of the usual kinds; all else is standard."""
    if not half_step:
        return ReferenceStep(scheme)
    return min(conventions(scheme, True), key=lambda reference: distance(found, reference))


def identify(
    found: Measurement,
    has_memory: bool = False,
    half_step: bool = False,
    within: float = 0.0,
    longest: int = LONGEST_WORD,
) -> ReferenceStep | None:
    """The simplest scheme with this kernel, to rounding or to `within`."""
    state = found.setting.state
    common = common_schemes(state, has_memory)
    if has_memory:
        common.sort(key=lambda scheme: not scheme.memory)
    on_site: Iterator[ReferenceStep] = chain(*(conventions(scheme, False) for scheme in common))
    leapfrog: Iterator[ReferenceStep] = iter(())
    if "v" in state:
        words = _words(found, max(4 * within, 4 * found.tolerance), longest)
        on_site = chain(on_site, [DIFFUSION], map(ReferenceStep, words))
    if "v" in state and (half_step or has_memory):
        symmetric = (s for s in common if s.memory or s.flows == s.flows[::-1] != s.flows[:1])
        leapfrog = chain.from_iterable(conventions(scheme, True) for scheme in symmetric)
    for reference in chain(leapfrog, on_site) if half_step else chain(on_site, leapfrog):
        expected = reference.law(found.setting, found.epsilon)
        if found.agrees(expected) or found.kernel.distance_to(expected) <= within:
            return reference
    return None


def _words(found: Measurement, within: float, longest: int) -> Iterator[Scheme]:
    """Every word that moves one normal mode as the code does."""
    gamma, h = found.setting.scaled
    curvatures, modes = np.linalg.eigh(found.setting.stiffness)
    mode = np.kron(np.eye(2), modes[:, -1])
    target = mode @ found.kernel.transition @ mode.T
    # By letter, and by how often the letter occurs less one.
    matrices = {
        letter: [
            flow.stage(gamma, h / count, FLOATS).matrix(curvatures[-1])
            for count in range(1, LONGEST_WORD + 1)
        ]
        for letter, flow in LETTERS.items()
    }
    for length in range(2, longest + 1):
        for alphabet in _ALPHABETS:
            table = np.array([matrices[letter] for letter in alphabet], dtype=float)
            words = np.indices((len(alphabet),) * length).reshape(length, -1)
            counts = np.array([np.sum(words == letter, axis=0) for letter in range(len(alphabet))])
            products = np.eye(2)
            for letters in words:
                products = table[letters, counts[letters, np.arange(len(letters))] - 1] @ products
            is_close = np.abs(products - target).max(axis=(1, 2)) <= within
            for word in words.T[is_close & counts.all(axis=0)]:
                yield read_scheme("".join(alphabet[letter] for letter in word))


def half_step_equivalents(scheme: Scheme) -> list[Scheme]:
    """Common schemes that run the same endless sequence of sub-flows, read at another point.

    >>> [str(other) for other in half_step_equivalents(read_scheme("BAOA"))]
    ['BAOAB', 'OABAO', 'AOAB', 'ABAO', 'OABA']
    """
    cycle = _cycle(scheme)
    rotations = [cycle[start:] + cycle[:start] for start in range(len(cycle))]
    return [
        other for other in _COMMON if other.flows != scheme.flows and _cycle(other) in rotations
    ]


def _cycle(scheme: Scheme) -> list[tuple[Flow, Fraction]]:
    """The sub-flows and their times, with neighbours of one kind joined, also round the end."""
    pairs = zip(scheme.flows, scheme.shares, strict=True)
    cycle = [
        (flow, sum((share for _, share in group), Fraction(0)))
        for flow, group in groupby(pairs, key=lambda pair: pair[0])
    ]
    if len(cycle) > 1 and cycle[0][0] == cycle[-1][0]:
        flow, share = cycle.pop()
        cycle[0] = flow, cycle[0][1] + share
    return cycle
