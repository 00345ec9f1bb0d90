"""Each evidence function, handed a wrong constant, sign or scheme, gives another verdict.

Where a simulation has to see the error, it is at least 12 standard errors wide, against a
threshold of 5.7: the chance of a miss is below 1e-9.
"""

from dataclasses import replace
from functools import partial

import pytest

from kinverify.numeric.simulation import api
from kinverify.verify.catalogue import three_routes as routes
from kinverify.verify.catalogue.convergence.contraction import PUBLISHED_RATES
from kinverify.verify.catalogue.couplings import hypoelliptic as earlier_couplings
from kinverify.verify.catalogue.non_markovian.claims import SHIFTS
from kinverify.verify.catalogue.one_shot import formula as one_shot
from kinverify.verify.catalogue.tv_bounds import markovian_limits
from kinverify.verify.checking import check
from kinverify.verify.claims import Effort
from kinverify.verify.selection import built_in
from kinverify.verify.verdicts import Verdict

REFUTED, UNDECIDED = Verdict.REFUTED, Verdict.UNDECIDED


def with_cell(h, column, printed):
    row = list(PUBLISHED_RATES[h])
    row[column] = printed
    return {"published": PUBLISHED_RATES | {h: tuple(row)}}


GIBBS_VARIANCES = (("1/alpha", "0"), ("0", "1"))
WITHOUT_SIMULATION = [
    ("drift-eigenvalues", {"potential": "alpha*x^2"}, REFUTED),
    ("drift-eigenvalues-as-printed", {"potential": "alpha*x^2/2"}, UNDECIDED),
    ("energy-matrix", {"stationary": GIBBS_VARIANCES}, UNDECIDED),
    ("energy-matrix", {"decay": "eta"}, UNDECIDED),
    ("gibbs-invariance", {"densities": {"exact": "exp(-U - v^2)"}}, UNDECIDED),
    ("gibbs-invariance", {"densities": {"overdamped": "exp(-2*U)"}}, UNDECIDED),
    ("hypoellipticity", {"velocity": "1"}, UNDECIDED),
    ("obabo-weak-order", {"scheme": "OBAB"}, UNDECIDED),
    ("stationary-moments", {"table": {"OBABO": ("1", "1", "0")}}, UNDECIDED),
    ("stationary-moments", {"table": {"BAB": ("1",)}}, UNDECIDED),
    ("gjf-moments", {"updates": {"GJF": ("x + h*v", "a*v + h*f + b*N")}}, UNDECIDED),
    ("bbk-moments", {"table": {"BBK": ("1/(1 - alpha*h^2/4)", "1")}}, UNDECIDED),
    ("bbk-moments", {"updates": {"BBK": ("x + h*w", "b*(w + h*g/2 + N/2 + R_0)")}}, UNDECIDED),
    ("lm-moments", {"table": {"LM": ("1/(1 - alpha*h/2)",)}}, UNDECIDED),
    ("lm-moments", {"updates": {"LM": ("x + h*f + sqrt(2*h)*R_1",)}}, UNDECIDED),
    ("contraction-table", with_cell("1", 0, "5.001e-10"), REFUTED),
    ("contraction-table", with_cell("1", 0, "-"), REFUTED),
    ("contraction-table", with_cell("2", 0, "5.000e-10"), REFUTED),
    ("cheng-theorem-5", {"rate": "2/kappa"}, UNDECIDED),
    ("cheng-theorem-5", {"rate": "1/(2*kappa)"}, UNDECIDED),
    ("obabo-flows", {"letters": "OA"}, UNDECIDED),
    ("obabo-flows", {"letters": "VAB"}, UNDECIDED),
    ("heavy-ball", {"s": "h^2*(1 - beta)/2"}, UNDECIDED),
    ("heavy-ball", {"variance": "h^2*(1 - beta)"}, UNDECIDED),
    ("heavy-ball-cycle", {"cycle": ("2592/1225", "793/1225", "-2208/1225")}, REFUTED),
    ("gaussian-acceleration", {"h": "2/sqrt(L)"}, UNDECIDED),
    ("gaussian-acceleration", {"radius": "(kappa - 1)/(kappa + 1)"}, UNDECIDED),
    ("kl-of-a-gaussian-image", {"integrand": "D^2/2 - J - log(K)"}, UNDECIDED),
    ("kl-of-a-gaussian-image", {"integrand": "D^2/2 + J + log(K)"}, UNDECIDED),
    ("lemma-15", {"bound": "sqrt(KL/2.1)"}, UNDECIDED),
    ("relaxation-gaussian", {"rate": "m"}, UNDECIDED),
    ("relaxation-gaussian", {"friction": "sqrt(m)"}, UNDECIDED),
    ("relaxation-read-for-any-potential", {"poincare": "1/(1 + a*exp(a^2/2))"}, UNDECIDED),
    ("relaxation-read-for-any-potential", {"time": "pi*exp(a^2/2)/2"}, UNDECIDED),
    ("one-shot-needs-regular-noise", {"regular": ("BAOAB",)}, UNDECIDED),
    ("one-shot-needs-regular-noise", {"singular": ("UBU",)}, UNDECIDED),
    ("fast-gap-decay-read-for-all-times", {"limit": "12/gamma"}, UNDECIDED),
    ("fast-gap-decay", {"rate": "-gamma"}, REFUTED),
    ("markovian-lower-bound-as-printed", {"gap": "1e-30,0"}, UNDECIDED),
    # At this step OBABO's fast eigenvalue is the larger in size.
    ("discrete-lower-bound-read-for-obabo", {"h": "0.1"}, UNDECIDED),
    ("discrete-lower-bound", {"shape": "exp(lambda_plus*t)"}, REFUTED),
    ("class-rate", {"bound": "kappa/(kappa + 1)"}, REFUTED),
    ("class-rate", {"bound": "(kappa - 2)/(kappa + 1)"}, UNDECIDED),
    ("step-size-loss", {"constant": "sqrt(2/pi)"}, UNDECIDED),
    ("step-size-loss-obabo", {"constant": "sqrt(6/pi)"}, UNDECIDED),
    ("step-size-loss-obabo", {"slope": "-gamma"}, UNDECIDED),
    ("step-size-loss-read-for-obabo", {"gap": "fast"}, UNDECIDED),
    ("step-size-loss-read-for-obabo", {"slow": "(gamma*h)^2/24"}, UNDECIDED),
    ("non-markovian-advantage", {"loss": "1/sqrt(h)"}, UNDECIDED),
    ("non-markovian-advantage", {"oscillating_loss": "1/h"}, UNDECIDED),
    ("force-free-tv-bound", {"bound": "sqrt(energy)/2.51"}, REFUTED),
    ("coalescence-jacobian-as-printed", {"gradient": lambda x: 3 * x}, UNDECIDED),
    ("wasserstein-to-tv", {"bound": "0.9*C_n*W_1"}, UNDECIDED),
    ("mixing-gaussian", {"kinetic": "kappa*log(1/eps)"}, UNDECIDED),
    ("mixing-gaussian", {"overdamped": "kappa"}, UNDECIDED),
    ("mixing-floor", {"inflation": "kappa"}, UNDECIDED),
    ("kl-and-renyi", {"kl": "energy"}, UNDECIDED),
    ("kl-and-renyi", {"renyi": "energy"}, UNDECIDED),
]
WITH_SIMULATION = [
    ("one-shot-formula", {"not_met": "erf(1/sqrt(4*Theta_n))"}, REFUTED),
    # Too small for the simulation, so only the proof and the high precision can see it.
    ("one-shot-formula", {"not_met": "erf(1/sqrt(8.000000001*Theta_n))"}, UNDECIDED),
    ("one-shot-time-varying", {"not_met": "erf(1/sqrt(4*Theta_n))"}, REFUTED),
    ("one-shot-overdamped", {"theta": "2/energy"}, REFUTED),
    ("one-shot-tail", {"not_met": "erf(1/sqrt(7*Theta_n))"}, REFUTED),
    ("one-shot-tail", {"not_met": "erf(1/sqrt(7.99*Theta_n))"}, UNDECIDED),
    ("obabo-step", {"edge": "2"}, UNDECIDED),
    ("obabo-step", {"noise": (("sigma*h", "0"), ("sigma*eta", "sigma"))}, UNDECIDED),
    ("obabo-step", {"transition": (("1", "eta*h"), ("-alpha*h", "eta^2"))}, UNDECIDED),
    ("control-energy", {"tv": "erf(sqrt(energy/4))"}, REFUTED),
    ("control-energy", {"stationary": GIBBS_VARIANCES}, UNDECIDED),
    ("non-markovian-tail", {"not_met": "erf(sqrt(energy/6))"}, REFUTED),
    ("rejection-draw-as-printed", {"lost_share": "0*energy"}, UNDECIDED),
    ("rejection-draw", {"residual": "p"}, UNDECIDED),
    ("rejection-draw", {"residual": "max(q - p, 0)"}, UNDECIDED),
    ("non-markovian-meeting", {"tv": "erf(sqrt(energy/4))"}, REFUTED),
    ("non-markovian-general-force", {"not_met": "1.1*TV"}, REFUTED),
    ("non-markovian-meets-last", {"coupling": "one-shot"}, UNDECIDED),
    ("coalescence-meets", {"shifts": (SHIFTS[0], SHIFTS[1].replace("+", "-"))}, UNDECIDED),
    ("coalescence-jacobian", {"shifts": (SHIFTS[0].replace("D_0", "D_1"), SHIFTS[1])}, UNDECIDED),
    ("coalescence-second-moment", {"bound": "sqrt(M)/4"}, REFUTED),
    ("coupling-inequality", {"maximal": "one-shot"}, REFUTED),
    ("other-schemes", {"tv": "erf(sqrt(energy/4))"}, REFUTED),
    ("metropolis-adjustment", {"scheme": "OBABO"}, REFUTED),
    ("kolmogorov-tv", {"tv": "erf(sqrt(3/t^3)*|dx|)"}, REFUTED),
    ("lagged-tv-bound", {"bound": "E/2"}, REFUTED),
    ("lagged-meeting-times", {"steady": "one-shot", "slowing": "non-markovian"}, UNDECIDED),
    ("hybrid-coupling", {"coupling": "reflection"}, UNDECIDED),
]
# An open question stays undecided, but a failed trial puts it in doubt.
OPEN_QUESTIONS = [
    ("relaxation-convex", {"friction": "20*sqrt(m)"}),
    ("mixing-general", {"scale": 1}),
    # The right rate, but too strong as h falls.
    ("discrete-lower-bound", {"shape": "exp(lambda_minus*t)/h^1.1"}),
    ("kolmogorov-markovian", {"growth": "sqrt(t)"}),
    pytest.param("markovian-lower-bound", {"shape": "t^(-1/2)"}, marks=pytest.mark.extended),
    pytest.param("switching-coupling", {"coupling": "synchronous"}, marks=pytest.mark.extended),
]


@pytest.mark.parametrize(
    ("name", "wrong", "verdict"),
    WITHOUT_SIMULATION
    + [pytest.param(*row, marks=pytest.mark.extended) for row in WITH_SIMULATION],
)
def test_a_wrong_statement_changes_the_verdict(name, wrong, verdict):
    claim = built_in(name)
    assert claim.evidence(Effort(), **wrong).verdict is verdict is not claim.expected


@pytest.mark.parametrize(("name", "wrong"), OPEN_QUESTIONS)
def test_a_failed_trial_of_an_open_question_is_not_as_expected(name, wrong):
    claim = replace(built_in(name), depends_on=())
    assert check(claim).as_expected
    result = check(replace(claim, evidence=partial(claim.evidence, **wrong)))
    assert result[name].verdict is UNDECIDED
    assert not result.as_expected and not result.failed


def test_check_shows_a_failed_trial_of_an_open_question(cli, monkeypatch):
    monkeypatch.setattr(earlier_couplings, "close", lambda *given: False)
    outcome = cli("check", "kolmogorov-markovian")
    assert outcome.status == 3
    assert "Not as expected: kolmogorov-markovian" in outcome.out


@pytest.mark.extended
@pytest.mark.parametrize("name", ["one-shot-formula", "non-markovian-meeting", "rejection-draw"])
def test_a_proof_does_not_outvote_a_simulation_of_another_chain(name, monkeypatch):
    simulate = api.simulate
    monkeypatch.setattr(api, "simulate", lambda **words: simulate(**words | {"gamma": "2"}))
    assert built_in(name).evidence(Effort()).verdict is UNDECIDED


@pytest.mark.extended
def test_the_one_shot_claim_is_held_against_mpmath(monkeypatch):
    def slipped(point, *names, arithmetic="arb"):
        other = point | {"gamma": "1.000001"} if arithmetic == "mpmath" else point
        return routes.precise(other, *names, arithmetic=arithmetic)

    assert "mpmath" in one_shot.one_shot_formula(Effort()).tables[0].header
    monkeypatch.setattr(one_shot, "precise", slipped)
    assert one_shot.one_shot_formula(Effort()).verdict is UNDECIDED


@pytest.mark.extended
def test_a_coupling_that_always_meets_does_not_support_the_lower_bound(monkeypatch):
    def always_meets(effort, coupling, point, **options):
        return routes.simulated(effort, coupling, point | {"gap": "0,0"}, **options)

    monkeypatch.setattr(markovian_limits, "simulated", always_meets)
    assert markovian_limits.continuous_bound(Effort()).in_doubt


@pytest.mark.extended
def test_chains_that_part_again_are_seen(monkeypatch):
    monkeypatch.setattr(
        one_shot, "coincidences", lambda *given: routes.coincidences(*given)[:, ::-1]
    )
    assert one_shot.stays_together(Effort()).verdict is REFUTED
