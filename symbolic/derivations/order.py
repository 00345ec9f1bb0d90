"""A scheme's weak order and leading error: on quadratics, and for a general potential."""

from dataclasses import dataclass
from functools import cache

import sympy
from sympy import MatrixSymbol, Symbol

from kinverify.model.schemes import Scheme
from kinverify.symbolic import closed_forms
from kinverify.symbolic.algebra.series import taylor
from kinverify.symbolic.algebra.zero_test import Definitions
from kinverify.symbolic.derivations.checked_steps import Notation, difference
from kinverify.symbolic.derivations.composition import named_step
from kinverify.symbolic.derivations.diffusion import spreading
from kinverify.symbolic.derivations.expansions import by_expansion, first_term, truncated
from kinverify.symbolic.derivations.models import POTENTIAL_NAME, V, X, diffusion_of, kernel_series
from kinverify.symbolic.derivations.steps import Cite, Ref, Section, Step, equal, lemma, proof, say
from kinverify.symbolic.derivations.weak_error import (
    POTENTIAL,
    WeakError,
    generator,
    generator_terms,
    is_near_identity,
    weak_error,
)
from kinverify.symbolic.errors import ProofError
from kinverify.symbolic.sizes import LINE, width
from kinverify.symbolic.symbols import (
    ALPHA,
    Applied,
    Exponential,
    Expression,
    H,
    MatrixRemainder,
    Remainder,
    T,
    column,
    product,
    squares,
    total,
)

_TERMS = 5
_SDE = Ref("diffusion", "that the scheme approximates")


@dataclass(frozen=True)
class LocalErrors:
    """The first power of h at which a matrix leaves the diffusion's, and by how much.

    Each is None if no such power lies below the fifth.
    """

    transition: tuple[int, Expression] | None
    covariance: tuple[int, Expression] | None
    # G_1 against Q. With memory they differ, but that error is made once and does not add up.
    start: tuple[int, Expression] | None

    @property
    def order(self) -> int | None:
        repeated = [max(error[0] - 1, 0) for error in (self.transition, self.covariance) if error]
        return min(repeated + ([self.start[0]] if self.start else []), default=None)


def _exact(scheme: Scheme) -> dict[Expression, Expression]:
    """For A and Q, the names of the diffusion's matrices over the same time."""
    a, _, q = named_step(scheme)
    return dict(zip((a, q), squares("Phi_h Sigma_h", a.rows), strict=True))


@cache
def _with_diffusion(scheme: Scheme) -> Definitions:
    """The Taylor polynomials of the scheme's matrices, and of the diffusion's."""
    step = truncated(scheme)
    assert step is not None
    names = (*named_step(scheme), *_exact(scheme).values())
    return dict(zip(names, (*step, *kernel_series(diffusion_of(scheme), _TERMS)), strict=True))


@cache
def local_errors(scheme: Scheme) -> LocalErrors:
    step, known = named_step(scheme), _with_diffusion(scheme)
    pairs = (*_exact(scheme).items(), (step.first, step.later))
    return LocalErrors(*(first_term(difference(*pair), known, _TERMS) for pair in pairs))


def order_section(scheme: Scheme) -> tuple[Section, int | None, str | None]:
    """The section, and the weak order or why it is not known. With neither, there is no error."""
    order, unknown = None, None
    if truncated(scheme) is None:
        unknown = "a sub-flow has no Taylor expansion in the step size that is taken exactly"
    elif (order := local_errors(scheme).order) is None:
        try:
            steps = exactness_steps(scheme)
        except ProofError:
            unknown = "its error on quadratic potentials lies beyond the terms that are expanded"
    elif scheme.memory or not is_near_identity(scheme):
        kind = "memory" if scheme.memory else "a map far from the identity"
        words = "The generators are not expanded for a scheme with {}, so this order is shown for "
        steps = [*_on_quadratics(scheme), Step(say(words + "quadratic potentials only.", kind))]
    elif error := weak_error(scheme):
        order, steps = error.order, [*_on_quadratics(scheme), *general_steps(scheme)]
    else:
        order, unknown = None, "it is at least 3, which lies beyond the terms that are expanded"
    if unknown:
        steps = [Step(say("The weak order of {} is not derived: {}.", scheme.name, unknown))]
    return Section("order", tuple(steps)), order, unknown


def exactness_steps(scheme: Scheme) -> list[Step]:
    """The step is the diffusion's own kernel."""
    model = diffusion_of(scheme)
    drift, rate, flow, spread = squares("M D Phi_t Sigma_t", model.drift.rows)
    names = (equal(drift, model.drift), equal(rate, model.noise_rate))
    notation = Notation().define(*names)
    moved, added = (
        form(scheme, 1).subs(H, T) for form in (closed_forms.power, closed_forms.gramian)
    )
    one, zero = sympy.Identity(drift.rows), sympy.ZeroMatrix(*drift.shape)
    a, _, q = named_step(scheme)
    return [
        Step(say("The diffusion {} has the drift matrix and the noise rate", _SDE), names),
        notation.by_differential_equation(
            say("Its propagator is"), equal(flow, moved), one, lambda p: product(drift, p)
        ),
        notation.by_differential_equation(
            say("Its covariance is"), equal(spread, added), zero, spreading
        ),
        Step(say("At {} these are {} and {}, so {} has no error.", equal(T, H), a, q, scheme.name)),
    ]


def _on_quadratics(scheme: Scheme) -> list[Step]:
    errors, exact = local_errors(scheme), _exact(scheme)
    step = named_step(scheme)
    compared = [*exact.items(), *[(step.first, step.later)] * len(scheme.memory)]
    expansions, values = [], []
    for (matrix, aim), error in zip(
        compared, (errors.transition, errors.covariance, errors.start), strict=False
    ):
        power, terms = _TERMS, [aim]
        if error:
            name = MatrixSymbol(f"E_{matrix.name[0]}", *matrix.shape)
            values.append(equal(name, error[1]))
            power, terms = error[0] + 1, [aim, product(H ** error[0], name)]
        remainder = MatrixRemainder(H**power, sympy.Integer(matrix.rows))
        expansions.append(equal(matrix, total(*terms, remainder)))
    known = Notation(_with_diffusion(scheme)).define(*values).definitions
    words = "Over the time {}, let the diffusion {} have the propagator {} and the covariance {}."
    sentence = say(words + " For {},", H, _SDE, *exact.values(), scheme.name)
    expanded = by_expansion(sentence, known, *expansions)
    verdict = (
        say("So on quadratic potentials the weak order is {}.", str(errors.order))
        if errors.order
        else say(
            "The error is at least as large as the step, so the scheme is not consistent: it does "
            "not follow this diffusion, however small the step."
        )
    )
    argument = say(
        "Expand the entries in {}. A fixed time takes a number of steps of order {}, over which "
        "the errors of {} and {} add up.",
        *(H, 1 / H, step.transition, step.later),
    )
    if scheme.memory:
        argument += say(" That of {} enters {} only once.", step.first, Symbol("G_n"))
    shown = Step(sentence, (*expansions, *values), expanded.check).labelled("local-error")
    return [*lemma("Local error", shown, Step(verdict)), *proof(Step(argument))]


def _applied(terms: dict[tuple[int, int], Expression]) -> Expression:
    """An operator applied to f, with a long coefficient multiplied out."""
    parts = []
    for (i, j), coefficient in terms.items():
        derivative = Symbol("f_" + "x" * i + "v" * j)
        whole = width(coefficient * derivative) <= LINE - 16
        pieces = [coefficient] if whole else sympy.Add.make_args(sympy.expand(coefficient))
        parts += [piece * derivative for piece in pieces]
    return sympy.Add(*parts)


def general_steps(scheme: Scheme) -> list[Step]:
    error = weak_error(scheme)
    assert error is not None
    _require_agreement_on_quadratics(scheme, error)
    f, rate, leading = Symbol("f"), Symbol("generator"), Symbol("E")
    power = error.order + 1
    expansion = sympy.Add(
        Applied(Exponential(Applied(H, rate)), f),
        Applied(H**power, Applied(leading, f)),
        Remainder(H ** (power + 1)),
    )
    setting = say(
        "Now let {} be a potential in one dimension and {} a test function, such that the force "
        "and {} have bounded derivatives of all orders, and write those of {} as subscripts. The "
        "diffusion has the generator",
        *(POTENTIAL_NAME, f, f, f),
    )
    argument = say(
        "Each map is a Gaussian move, so its mean of {} is the Taylor series of {} averaged "
        "over that move. Compose these operators, and compare the powers of {}.",
        *(f, f, H),
    )
    conclusion = (
        say(
            "By the theorem on weak convergence in {}, the local error in {} gives the weak order "
            "{} for a general potential.",
            *(Cite("milstein-tretyakov"), Ref("weak-error", "the lemma")),
            str(error.order),
        )
        if error.order
        else say("So the scheme is not consistent for a general potential either.")
    )
    statement = Step(
        say("The mean of {} after one step of {} is", f, scheme.name),
        (
            equal(Applied(Symbol("T_h"), f), expansion),
            equal(Applied(leading, f), _applied(error.terms)),
        ),
        "an exact expansion of the operators, matched with the matrices on quadratics",
    )
    return [
        Step(setting, (equal(Applied(rate, f), _applied(generator(scheme))),)),
        *lemma("Weak error", statement.labelled("weak-error")),
        *proof(Step(argument)),
        Step(conclusion),
    ]


def _require_agreement_on_quadratics(scheme: Scheme, error: WeakError) -> None:
    """The operators and the matrices are expanded separately, so each tests the other."""
    known, power = _with_diffusion(scheme), error.order + 1
    mean, spread = (
        taylor(difference(*pair), known, power + 1)[power] for pair in _exact(scheme).items()
    )
    expected = generator_terms(mean * column(*(X, V)[: mean.rows]), spread)
    quadratic = dict.fromkeys(POTENTIAL, 0) | {POTENTIAL[0]: ALPHA * X, POTENTIAL[1]: ALPHA}
    for place in expected.keys() | error.terms.keys():
        Notation(quadratic).require(error.terms.get(place, 0), expected.get(place, 0))
