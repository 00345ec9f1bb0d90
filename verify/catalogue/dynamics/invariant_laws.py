"""What the diffusions keep and smooth, how closely OBABO follows, and what the schemes keep."""

from collections.abc import Mapping

import sympy

from kinverify.model.schemes import read_scheme
from kinverify.symbolic import closed_forms
from kinverify.symbolic.algebra.signs import is_positive
from kinverify.symbolic.algebra.zero_test import vanishes
from kinverify.symbolic.derivations.diffusion import DRIFT, NOISE_RATE
from kinverify.symbolic.derivations.models import V
from kinverify.symbolic.derivations.order import general_steps
from kinverify.symbolic.derivations.weak_error import POTENTIAL, generator, weak_error
from kinverify.symbolic.symbols import ALPHA, GAMMA, SYMBOLS, H, column
from kinverify.verify.catalogue import textbook
from kinverify.verify.catalogue.conclusions import Findings
from kinverify.verify.catalogue.dynamics.claims import DENSITIES, MOMENTS
from kinverify.verify.catalogue.dynamics.linear_steps import in_parameters
from kinverify.verify.catalogue.general_force import in_turn, step_under
from kinverify.verify.catalogue.identities import as_sympy, goes_through
from kinverify.verify.claims import Effort
from kinverify.verify.verdicts import Evidence, Table

# Each update as it is usually written. The force is f before the step and g after it, R_1 is the
# step's standard normal, and R_0 that of the step before.
UPDATES = {
    "GJF": ("x + b*h*v + b*h^2*f/2 + b*h*N/2", "a*v + h*(a*f + g)/2 + b*N"),
    "BBK": ("x + h*w", "b*(w + h*g/2 + sqrt(gamma*h/2)*R_1)"),
    "LM": ("x + h*f + sqrt(h/2)*(R_0 + R_1)",),
}
_ABBREVIATIONS = {
    "b": "1/(1 + gamma*h/2)",
    "a": "b*(1 - gamma*h/2)",
    "N": "sqrt(2*gamma*h)*R_1",
    "w": "(1 - gamma*h/2)*v + h*f/2 + sqrt(gamma*h/2)*R_0",
}


def gibbs_invariance(effort: Effort, densities: Mapping[str, str] = DENSITIES) -> Evidence:

    # The generator is a sum over the coordinates, and `rest` stands for all the other positions.
    x, rest = sympy.symbols("x rest")
    potential = sympy.Function("U")(x, rest)
    steps = {}
    for name, formula in densities.items():
        density = as_sympy(formula, U=potential, v=V)
        adjoint = sum(
            (-1) ** (i + j)
            * (part.subs(POTENTIAL[0], potential.diff(x)) * density).diff(x, i, V, j)
            for (i, j), part in generator(read_scheme(name)).items()
        )
        kind = "kinetic" if name == "exact" else name
        words = f"each coordinate's part of the {kind} adjoint generator sends `{formula}` to `0`"
        steps[words] = vanishes(adjoint)
    return Findings(steps, assumes=(textbook.ECHEVERRIA,)).proof(
        "By the Fokker–Planck equation, with `U` an unknown function."
    )


def hypoellipticity(effort: Effort, velocity: str = "v") -> Evidence:
    """`velocity` is the drift of the position."""

    terms = generator(read_scheme("exact"))
    drift = column(as_sympy(velocity, v=V), terms[0, 1])
    noise = column(0, sympy.sqrt(2 * terms[0, 2]))
    # The noise field is constant and points along v, so the force drops out of the bracket.
    bracket = drift.diff(V) * noise[1]
    steps = {
        "the noise does not span the plane": NOISE_RATE.det() == 0,
        "the noise and its bracket with the drift span each coordinate's plane, whatever the "
        "force, which is Hörmander's condition": is_positive(noise.row_join(bracket).det() ** 2),
        "on quadratics the Kalman matrix has full rank for every `alpha`": is_positive(
            noise.row_join(DRIFT * noise).det() ** 2
        ),
    }
    return Findings(steps, assumes=(textbook.HORMANDER,)).proof("From one Lie bracket.")


def weak_order(effort: Effort, scheme: str = "OBABO") -> Evidence:

    method = read_scheme(scheme)
    error = weak_error(method)
    steps = {
        "the composed sub-flows and the diffusion's semigroup agree up to `h^2`, and differ at "
        "`h^3`": error is not None and error.order == 2,
        "on quadratics that difference equals the errors of the step's mean and covariance": (
            goes_through(lambda: general_steps(method))
        ),
    }
    note = f"`kinverify derive --scheme {scheme} --section order` prints the leading error."
    return Findings(steps, notes=(note,), assumes=(textbook.WEAK_CONVERGENCE,)).proof(
        "By expanding the generators, with the derivatives of `U` as free symbols."
    )


def _has_moments(scheme: str, stated: tuple[str, ...]) -> bool:
    law = closed_forms.stationary(scheme)
    if law is None:
        return False
    a, q = closed_forms.transition(scheme), closed_forms.covariance(scheme)
    # A carried noise is a fresh draw, so its row of the covariance is that of one step.
    whole = sympy.Matrix(q)
    whole[: law.rows, : law.rows] = law
    derived = (ALPHA * law[0], law[-1], *law[0, 1:])
    pairs = zip(derived, in_parameters([stated]), strict=False)
    return vanishes(a * whole * a.T + q - whole) and all(vanishes(x - y) for x, y in pairs)


def _is_the_update(scheme: str, update: tuple[str, ...]) -> bool:
    method = read_scheme(scheme)
    names = {name: sympy.Symbol(name) for name in ("x", "v", "f", "g", "R_0", "R_1")}
    names |= {"gamma": GAMMA, "h": H}
    for name, formula in _ABBREVIATIONS.items():
        names[name] = as_sympy(formula, **names)
    spread = [sympy.sqrt(method.memory_variance(GAMMA, H, SYMBOLS))] * len(method.memory)
    before = [names[name] for name in method.visible] + [one * names["R_0"] for one in spread]
    after = [as_sympy(one, **names) for one in update] + [one * names["R_1"] for one in spread]
    gradient = in_turn(-names["f"], -names["g"])
    ours = step_under(gradient, scheme, GAMMA, H, SYMBOLS)(before, [names["R_1"]])
    return vanishes(sympy.Matrix(ours) - sympy.Matrix(after))


def moments(
    effort: Effort,
    table: Mapping[str, tuple[str, ...]],
    updates: Mapping[str, tuple[str, ...]] = UPDATES,
) -> Evidence:
    steps, notes = {}, []
    for scheme, stated in table.items():
        if update := updates.get(scheme):
            words = f"for any force, the usual update of {scheme} equals its sub-flows"
            steps[words] = _is_the_update(scheme, update)
            notes.append("The update is the one commonly quoted, and was not read in the source.")
        words = f"the stated moments of {scheme} are those that solve `S = A*S*transpose(A) + Q`"
        steps[words] = _has_moments(scheme, stated)
    rows = tuple((scheme, *stated, "-", "-")[:4] for scheme, stated in table.items())
    shown = Table("The stationary moments", ("scheme", *MOMENTS), rows)
    return Findings(steps, notes=(*notes,), tables=(shown,)).proof("From the sub-flows.")
