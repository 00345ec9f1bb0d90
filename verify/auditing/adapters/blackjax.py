"""BlackJAX's samplers as audit subjects. Needs the `blackjax` extra."""

import inspect
from functools import partial
from typing import Any

from kinverify.verify.auditing.adapters.jitted import JittedRun, KeyedSampler, Traced
from kinverify.verify.auditing.probe.loading import Code

_KINETIC = ("v", "gamma", "mass")


def adapt(algorithm: Any, **parameters: Any) -> Code:
    """`blackjax.mala`, `sgld`, `ghmc` or `hmc`, or a function with the parameters of one of them.

    The audit supplies the target, the step size and the metric; `parameters` are passed on. Unless
    `delta` is given, `ghmc` redraws its slice variable at each step, which makes it OBAB-MH.
    """
    with _BlackjaxRun.setting_up():
        names = inspect.signature(getattr(algorithm, "differentiable", algorithm)).parameters
    if "momentum_inverse_scale" in names:
        return _BlackjaxRun.subject(partial(_with_momentum, algorithm, parameters))
    if "grad_estimator" in names:
        return _BlackjaxRun.subject(partial(_stochastic_gradient, algorithm, parameters), _KINETIC)
    has_metric = "inverse_mass_matrix" in names
    return _BlackjaxRun.subject(partial(_adjusted, algorithm, parameters, has_metric), _KINETIC)


def _stochastic_gradient(algorithm: Any, parameters: Any, system: Traced) -> KeyedSampler:
    sampler = algorithm(lambda x, minibatch: -system.grad(x), **parameters)
    return KeyedSampler(
        lambda key, x, v: sampler.init(x),
        lambda key, x: sampler.step(key, x, None, system.h, system.kT),
        lambda x: x,
    )


def _adjusted(algorithm: Any, parameters: Any, has_metric: bool, system: Traced) -> KeyedSampler:
    grad, h, _, mass, kT = system
    # The log density is -U / kT, so the temperature goes into the metric or else into the step.
    scales = (
        {"step_size": h, "inverse_mass_matrix": kT / mass} if has_metric else {"step_size": h * kT}
    )
    sampler = algorithm(lambda x: -grad.potential(x) / kT, **scales | parameters)
    return KeyedSampler(
        lambda key, x, v: sampler.init(x),
        lambda key, state: sampler.step(key, state)[0],
        lambda state: state.position,
    )


def _with_momentum(algorithm: Any, parameters: Any, system: Traced) -> KeyedSampler:
    import jax

    grad, h, gamma, mass, kT = system
    given = {
        "step_size": h,
        "momentum_inverse_scale": (kT / mass) ** 0.5,
        "alpha": -jax.numpy.expm1(-2 * gamma * h),
    }
    if "delta" not in parameters:
        given |= {"delta": 0.0, "noise_fn": lambda key: 2 * jax.random.uniform(key)}
    sampler = algorithm(lambda x: -grad.potential(x) / kT, **given | parameters)
    return KeyedSampler(
        lambda key, x, v: sampler.init(x, key)._replace(momentum=v * mass / kT),
        lambda key, state: sampler.step(key, state)[0],
        lambda state: (state.position, state.momentum * kT / mass),
    )


class _BlackjaxRun(JittedRun):
    library = "BlackJAX"
