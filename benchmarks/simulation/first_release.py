"""The interval of version 0.1.0, which took equal verdicts for copies. Power must not fall below its own."""

import numpy as np
from scipy.special import stdtrit

from benchmarks.simulation.trials import Trials


def first_release_sign(trials: Trials, repeats: int) -> np.ndarray:
    """1 for `helps`, -1 for `hurts`, else 0."""
    ours, theirs = (arm.rates[:repeats] for arm in trials.arms)
    deltas, cases = ours.mean(0) - theirs.mean(0), ours.shape[-1]
    verdicts = cases * trials.verdicts[0].shape[1]
    squares, freedom = repeats * (ours.var(0) + theirs.var(0)).sum(-1), 2 * cases * (repeats - 1) + 1
    within = stdtrit(freedom, 0.975) * np.sqrt((squares + 0.25) / freedom * 2 / (cases * repeats))
    across = stdtrit(cases, 0.975) * np.sqrt(deltas.var(-1) * cases + 0.5) / cases
    half_width = np.where(squares > 1e-12, within + 0.5 / (verdicts * repeats), across + 0.5 / verdicts)
    return np.sign(deltas.mean(-1)) * (np.abs(deltas.mean(-1)) > half_width)
