"""Calling the audited code: a step function, or an integrator that keeps its state."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from kinverify.model.errors import InputError, suggestion
from kinverify.model.flows import PHASE_SPACE, Coordinates
from kinverify.numeric.arithmetic.floats import Floats
from kinverify.verify.auditing.adapters.base import Adapter
from kinverify.verify.auditing.probe.loading import Code, describe
from kinverify.verify.auditing.probe.seeding import generators_among, reseed, state_of
from kinverify.verify.auditing.probe.settings import ProbeSetting
from kinverify.verify.auditing.results import ProbeError

# `**kwargs` receives the first of these; the others go only to code that names them.
_FORWARDED = ("x", "v", "grad", "h", "gamma", "mass", "kT", "rng")
KEYWORDS = (*_FORWARDED, "U", "seed")
PAIR_KEYWORDS = (*KEYWORDS, "x2", "v2", "n")
SETTABLE = ("h", "gamma", "kT")
STEP, RESTART = "step", "restart"
# Seeds are positive and below this, which LAMMPS needs and every other library allows.
SEED_LIMIT = 900_000_000
_OVERFLOWING = np.float64(1e100)
_ALIASES = {"h": ("dt", "timestep", "time_step", "step_size"), "gamma": ("friction",)}
_USUAL_NAMES = {"dt": "h", "friction": "gamma", "m": "mass", "T": "kT", "q": "x", "key": "seed"}
_USUAL_NAMES |= {"energy": "U", "potential": "U"}


def declared_keywords(code: Code, offered: Sequence[str]) -> tuple[str, ...]:
    """Those of `offered` that the code takes."""
    try:
        parameters = inspect.signature(code).parameters.values()
    except ValueError as error:
        raise InputError(f"the code's parameters cannot be read: {error}") from error
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    for parameter in named:
        name = parameter.name
        if parameter.default is parameter.empty and name not in offered:
            raise InputError(
                f"the code needs {name!r}, but is called with only {', '.join(KEYWORDS)} "
                "(and, if it is a coupling, x2, v2 and n)"
                + suggestion(_USUAL_NAMES.get(name, name), offered)
            )
        if parameter.kind is parameter.POSITIONAL_ONLY and name in offered:
            raise InputError(f"the code must take {name!r} by keyword")
    names = {parameter.name for parameter in named}
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        # A wrapper forwards everything. Other code may use ** to ignore what it has no use for.
        ignored = ["mass", "kT"] if "h" in names else []
        if ignored and "x" in names and "v" not in names:
            ignored += ["v", "gamma"]
        names |= {name for name in _FORWARDED if name not in ignored}
    return tuple(name for name in offered if name in names)


def is_coupling(code: Code) -> bool:
    return "x2" in declared_keywords(code, PAIR_KEYWORDS)


def call(
    code: Code,
    keywords: Sequence[str],
    setting: ProbeSetting,
    rng: np.random.Generator,
    given: Mapping[str, Any],
) -> Any:
    """With those that it declares of the setting's parameters, and of what is `given`."""
    offered = {
        "grad": setting.grad,
        "U": setting.grad.potential,
        "h": setting.h,
        "gamma": setting.gamma,
        "mass": setting.mass.copy(),
        "kT": setting.kT,
        "rng": rng,
        **given,
    }
    if "seed" in keywords and "seed" not in given:
        offered["seed"] = 1 + int(rng.bit_generator.random_raw()) % (SEED_LIMIT - 1)
    try:
        return code(**{name: offered[name] for name in keywords})
    except ImportError as error:
        raise InputError(f"the code cannot be set up: {describe(error)}") from error
    except (Exception, SystemExit) as error:
        message = f"the code raised {describe(error)} ({setting}, d = {setting.dimension})"
        raise ProbeError("error", message) from error


def read_arrays(
    returned: Any, names: Sequence[str], shape: tuple[int, ...], at: ProbeSetting
) -> Floats:
    """A copy of what the code returned, as one row for each name."""
    try:
        arrays = np.array(returned)
    except (TypeError, ValueError, RuntimeError):
        arrays = np.empty(0)
    if len(names) == 1 and arrays.shape == shape:
        arrays = arrays[None]
    if arrays.shape != (len(names), *shape) or arrays.dtype.kind not in "fiub":
        parts = returned if isinstance(returned, tuple | list) else [returned]
        got = ", ".join(f"{type(part).__name__}{getattr(part, 'shape', '')}" for part in parts[:6])
        due = f"({', '.join(names)}), each" if len(names) > 1 else f"{names[0]} alone,"
        raise ProbeError(
            "shape", f"the code must return {due} real and of shape {shape}, but returned {got}"
        )
    if not np.abs(arrays).max() < _OVERFLOWING:
        hint = ": does a formula cancel when gamma h is small?" if 0 < at.damping < 1e-3 else ""
        hint = hint if at.gamma else ": does a formula divide by gamma?"
        raise ProbeError("not-finite", f"the code returned NaN or infinity at {at}{hint}")
    return arrays.astype(float, copy=False)


@dataclass(frozen=True)
class Change:
    """A call of the setter of one parameter."""

    name: str
    value: float

    def applied_to(self, setting: ProbeSetting) -> ProbeSetting:
        values: dict[str, Any] = {self.name: self.value}
        return replace(setting, **values)


Action: TypeAlias = str | Change


def after_actions(setting: ProbeSetting, actions: Sequence[Action]) -> ProbeSetting:
    for action in actions:
        setting = action.applied_to(setting) if isinstance(action, Change) else setting
    return setting


class Subject:
    """A step function, or a class whose instances have `step()`.

    It declares its state by its parameters. With `batch`, it steps that many chains at once.
    """

    def __init__(self, code: Code, batch: int | None = None) -> None:
        self.code, self.batch = code, batch
        self.steps = 0
        self.keywords = declared_keywords(code, KEYWORDS)
        self.maker: Any = code.func if isinstance(code, partial) else code
        self.is_stateful = inspect.isclass(self.maker)
        self.step_keywords = self.keywords
        if self.is_stateful:
            if not callable(step := getattr(self.maker, STEP, None)):
                raise InputError("an integrator class needs a method `step` that returns the state")
            self.step_keywords = declared_keywords(partial(step, None), KEYWORDS)
        if not self.takes("x"):
            raise InputError("the code must take the state as the parameter x, or as x and v")
        self.state: Coordinates = tuple(name for name in PHASE_SPACE if self.takes(name))

    def takes(self, keyword: str) -> bool:
        return keyword in self.keywords or keyword in self.step_keywords

    def default_under_another_name(self, keyword: str) -> tuple[str, float] | None:
        """As in `dt=0.1`, which says what step the code is meant to take."""
        parameters = inspect.signature(self.code).parameters
        for name in _ALIASES[keyword]:
            default = parameters[name].default if name in parameters else None
            if isinstance(default, int | float) and 0 < default < _OVERFLOWING:
                return name, float(default)
        return None


class SubjectRun:
    """One trajectory of the audited code, with states in the thermal units of its first setting."""

    def __init__(
        self,
        subject: Subject,
        setting: ProbeSetting,
        state: Floats,
        rng: np.random.Generator,
        seed: int | None = None,
    ) -> None:
        self._subject, self._first, self.setting, self._rng = subject, setting, setting, rng
        self._shape = (*([subject.batch] if subject.batch else []), setting.dimension)
        parts = setting.physical(state).reshape(len(setting.state), -1)
        self._given: dict[str, Any] = {
            name: np.tile(parts[row], (subject.batch, 1)) if subject.batch else parts[row].copy()
            for row, name in enumerate(setting.state)
        }
        if seed is not None:
            self._given["seed"] = seed
        self.integrator: Any = None
        if subject.is_stateful:
            self.integrator = self._call(subject.code, subject.keywords)
            if not (subject.takes("rng") or subject.takes("seed")):
                # Otherwise a default seed would give every new integrator the same noise.
                seed = int(rng.integers(2**62))
                for owned in generators_among(getattr(self.integrator, "__dict__", {}).values()):
                    reseed(owned, seed, state_of(owned))

    def _call(self, code: Code, keywords: Sequence[str] = ()) -> Any:
        subject = self._subject
        is_new = not subject.steps and subject.is_stateful and issubclass(subject.maker, Adapter)
        with subject.maker.setting_up() if is_new else nullcontext():
            return call(code, keywords, self.setting, self._rng, self._given)

    def step_all(self) -> Floats:
        """The new state of each chain of the batch."""
        subject, names = self._subject, self.setting.state
        code = self.integrator.step if subject.is_stateful else subject.code
        returned = self._call(code, subject.step_keywords)
        subject.steps += 1
        if returned is None and "x" in subject.step_keywords:
            returned = tuple(self._given[name] for name in names)
        arrays = read_arrays(returned, names, self._shape, self.setting)
        if "x" in subject.step_keywords or "v" in subject.step_keywords:
            # The next step gets the very arrays that came back, as in the user's own loop.
            parts = returned if len(names) > 1 else [returned]
            for index, (name, part) in enumerate(zip(names, parts, strict=True)):
                is_array = isinstance(part, np.ndarray) and part.shape == self._shape
                is_usable = is_array and part.flags.writeable
                self._given[name] = part if is_usable else arrays[index].copy()
        return self._first.thermal(np.hstack(tuple(arrays)) if subject.batch else arrays.ravel())

    def step(self) -> Floats:
        states = self.step_all()
        return states[-1] if self._subject.batch else states

    def perform(self, actions: Sequence[Action]) -> Floats | None:
        """The state after the last step among these actions."""
        state = None
        for action in actions:
            if isinstance(action, Change):
                self.setting = action.applied_to(self.setting)
                self._call(partial(getattr(self.integrator, f"set_{action.name}"), action.value))
            elif action == RESTART:
                restarted = self._call(self.integrator.restart)
                self.integrator = self.integrator if restarted is None else restarted
            else:
                state = self.step()
        return state
