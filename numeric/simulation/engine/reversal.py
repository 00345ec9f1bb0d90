"""A proposal run backwards, with the velocity flipped: what its Metropolis ratio needs.

The ratio is that of the Gibbs densities times, for each stage that draws, the density of the noise
that would undo the stage over that of the noise that it drew.
"""

import numpy as np

from kinverify.model.arithmetic import UNIT
from kinverify.model.errors import InputError
from kinverify.model.flows import Stage, is_absent
from kinverify.model.schemes import Scheme
from kinverify.numeric.arithmetic.floats import Floats


def require_reversible(scheme: Scheme) -> None:
    """Otherwise the way back has no density, and every proposal would have to be refused."""
    stages = [scheme.form[index] for index in scheme.proposal]
    # Each coefficient is shown as a digest of its formula.
    if scheme.memory or repr(stages) != repr(stages[::-1]) or not all(map(_can_be_undone, stages)):
        letters = "".join(scheme.flows[index].letter for index in scheme.proposal)
        raise InputError(
            f"{scheme} has no Metropolis ratio: its proposal {letters} cannot be retraced with the "
            "velocity flipped; use one that reads the same backwards, such as BAB or ABA",
            "scheme",
        )


def _can_be_undone(stage: Stage[float]) -> bool:
    """A part without noise must be a shear, by an amount that the stage leaves as it is."""
    keeps_v = stage.v_from_v is UNIT and is_absent(stage.v_from_force) and is_absent(stage.var_v)
    x_returns = not is_absent(stage.var_x) or (
        is_absent(stage.x_from_force) and (is_absent(stage.x_from_v) or keeps_v)
    )
    is_kick = stage.v_from_v is UNIT and not stage.moves_x
    return x_returns and (not is_absent(stage.var_v) or keeps_v or is_kick)


def noise_forms(weights: Floats, parts: list[int]) -> tuple[Floats, Floats]:
    """The noise of a stage and the noise that undoes it, as linear forms of the state and force.

    `weights` is the composed stage, and `parts` are those that it draws for. Each form has a share
    before the stage and one after it, in the layout of `metropolis.add_square`.
    """
    modes, size, _ = weights.shape
    whiten = np.linalg.inv(weights[:, parts, size + 1 :])
    start = -whiten @ weights[:, parts, : size + 1]
    end = whiten @ np.eye(size, size + 1)[parts]
    flip = np.array([*[1, -1][:size], 1])
    before, after = np.zeros((2, 2 * len(parts), modes, 5))
    columns = [*range(size), 2]
    before[..., columns] = np.concatenate([start, end * flip], axis=1).swapaxes(0, 1)
    after[..., columns] = np.concatenate([end, start * flip], axis=1).swapaxes(0, 1)
    after[..., 3], after[..., 4] = 1, np.repeat([-1, 1], len(parts))[:, None]
    return before, after
