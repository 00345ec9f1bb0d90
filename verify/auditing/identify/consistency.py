"""The verdict on a method that is no known scheme: it must be consistent with the diffusion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinverify.verify.auditing.diagnose.causes import Explanation, explain
from kinverify.verify.auditing.diagnose.ranking import diagnosed
from kinverify.verify.auditing.diagnose.symptoms import limit_in_words
from kinverify.verify.auditing.identify.comparison import departures, departures_between
from kinverify.verify.auditing.identify.order import (
    order_of_kernels,
    order_of_paths,
    order_of_scheme,
)
from kinverify.verify.auditing.identify.reference import DIFFUSION, ReferenceStep
from kinverify.verify.auditing.identify.schemes import common_schemes
from kinverify.verify.auditing.probe.measurements import Measurement, Readings, StepLaw
from kinverify.verify.auditing.results import Audit, AuditFinding, Criteria, distinct, doubt

NEAR_SCHEME = "near-scheme"


def judge_by_order(readings: Readings, criteria: Criteria) -> tuple[Audit, ReferenceStep]:
    """Of sampled noise this tests only that it scales with temperature and mass."""
    rungs, first = readings.kernel_ladder(), readings.kernels[0]
    shares = (1.0,) if "v" in first.setting.state else (1.0, 0.5)
    lags = (0.5, -0.5, 0.0) if criteria.half_step_velocities else (0.0,)
    orders = {
        (limit, lag): order_of_kernels(rungs, limit, lag)
        for limit in (replace(DIFFUSION, step_share=share) for share in shares)
        for lag in lags
    }
    limit, lag = max(orders, key=lambda key: 0.5 if orders[key] is None else orders[key] or 0)
    audit = _judge(readings, criteria, limit, lag, orders[limit, lag])
    if limit.step_share != 1 and audit.order:
        audit = audit.with_notes("it follows the convention with h/2, whose time runs half as fast")
    return audit, limit


def _judge(
    readings: Readings, criteria: Criteria, limit: ReferenceStep, lag: float, order: int | None
) -> Audit:
    first, rungs = readings.kernels[0], readings.kernel_ladder()
    findings = list(_against_itself(readings, criteria))
    if order == 0:
        message = "the step is no known scheme, and does not tend to Langevin dynamics as h falls"
        if words := limit_in_words(rungs[2 * len(rungs) // 3], within=0.05):
            message += f": it has {words}"
        findings.insert(0, AuditFinding("inconsistent", message))
    elif readings.has_memory and rungs and not criteria.half_step_velocities:
        findings += _first_step(rungs[len(rungs) // 2])
    if findings:
        audit = diagnosed(readings, None, distinct(findings))
        if order == 0 and not audit.has("diagnosis") and _is_preconditioned(first, criteria):
            message = (
                "this is the overdamped step with a preconditioner of its own, so it follows "
                "another diffusion with the same target: if that is meant, set bias"
            )
            return Audit((doubt("preconditioned", message),))
        return replace(audit, order=0 if order == 0 else None)
    cubic_order = order_of_paths(readings.path_ladder(), limit, lag)
    if cubic_order == 0:
        message = "under a non-linear force the step does not tend to Langevin dynamics as h falls"
        return Audit((AuditFinding("non-linear", message),), order=0)
    # A small constant factor hides behind a first-order error at every step of the ladder. The
    # second rung shows that it is constant, even if the user has fixed h.
    halved = rungs[1:2] if first.noise_is_exact and not readings.has_memory else []
    may_slip = order in (None, 1) and not (first.spread or readings.has_memory)
    slip = explain([*readings.kernels, *halved], None) if may_slip else None
    if slip and halved and slip.effective:
        finding = AuditFinding("diagnosis", str(slip))
        return Audit((finding,), identified=slip.scheme.name, effective=slip.effective, order=0)
    if order is None or cubic_order is None:
        message = "the step is no known scheme, and its error shows no clear order as h falls"
        causes = [doubt("order", f"{slip}, at the step probed")] if slip and slip.is_cause else []
        return Audit((doubt("order", message), *causes))
    note = (
        f"the step is no splitting, so it is held only to the diffusion: "
        f"{'it' if first.noise_is_exact else 'its mean'} has order {order} on quadratic "
        f"potentials, and {cubic_order} without noise under a non-linear force. An error that "
        "keeps this order is not seen; a snapshot pins the coefficients"
    )
    least = min(order, cubic_order)
    near = None if readings.has_memory else _near_a_scheme(readings.kernels, slip, least)
    return Audit((doubt(NEAR_SCHEME, near),) if near else (), order=least, notes=(note,))


def _against_itself(readings: Readings, criteria: Criteria) -> Iterator[AuditFinding]:
    """The real generator must agree with the injected one, and thermal units must hold."""
    first, name = readings.kernels[0], "its own kernel at another temperature and mass"
    for found in readings.kernels:
        if found.noise_is_exact:
            yield from departures(found, found.kernel, "itself", criteria)
    for found in readings.kernels[1:3]:
        yield from departures_between(found, first, name, criteria)


def _is_preconditioned(found: Measurement, criteria: Criteria) -> bool:
    """Whether the step is x - h G grad U + sqrt(2 h kT G) xi, for a positive definite G."""
    setting, transition = found.setting, found.kernel.transition
    mobility = (np.eye(setting.size) - transition) @ setting.gibbs_covariance
    return (
        "v" not in setting.state
        and found.noise_is_known
        and np.linalg.eigvalsh(mobility)[0] > found.tolerance
        and not departures(found, StepLaw(transition, 2 * mobility), "", criteria)
    )


def _first_step(short: Measurement) -> Iterator[AuditFinding]:
    """A bad start costs a method no order, but is a fault all the same."""
    opening = replace(short, kernel=short.opening[0], noise_is_exact=False)
    if words := limit_in_words(opening, within=0.1):
        message = f"the first step has {words}: does it use a force that was never computed?"
        yield AuditFinding("first-step", message)


def _near_a_scheme(
    kernels: Sequence[Measurement], slip: Explanation | None, least: int
) -> str | None:
    """A scheme with a slip can still converge, and is seldom what was meant."""
    first, meant = kernels[0], f"if that is meant, ask for order {least}"
    if slip and order_of_scheme(slip.scheme) == 2:
        return f"{slip}, which lowers its weak order to 1; {meant}"
    if slip and slip.is_cause:
        return f"{slip}; {meant}"
    for scheme in common_schemes(first.setting.state):
        expected = ReferenceStep(scheme).law(first.setting, first.epsilon)
        if first.transition_agrees(expected):
            seen = f"the step has the mean of {scheme} but other noise"
        # Many first-order methods share their noise, so it does not point to one of them.
        elif (
            first.noise_is_exact
            and first.setting.gamma
            and first.covariance_agrees(expected)
            and order_of_scheme(scheme) == 2
        ):
            seen = f"the step has the noise of {scheme} but another mean"
        else:
            continue
        cause = explain(kernels, ReferenceStep(scheme)) or seen
        return f"{cause}; it still has weak order {least}, so {meant}"
    return None
