"""Judging each value beside its neighbour in the row before.

Successive rows are mostly adjacent cells, whose residuals nearly agree. A jump between them means that
one is false, and a run of rows between two jumps may be false together. So along the rows, "good" and
"false" form a hidden Markov chain. Where two rows are not alike, their link says nothing.
"""

import numpy as np

from moorage.blocks.compiled import compiled
from moorage.cleaning.kernels import ONE, SURELY_FALSE, ZERO

T5_PEAK = np.float32(0.3796)  # Student's t density at zero, with 5 degrees of freedom
REACH = np.float32(12)  # a false offset, such as a drift, lies within this many scales
RUN = np.float32(0.85)  # the chance that the neighbour of a false value shares its offset
FRONT = np.float32(0.01)  # the chance that two good neighbours disagree all the same
GROWTH = np.float32(0.2)  # a link loosens by this share of the residual, so true extremes may be rough
FIFTH, TINY = np.float32(0.2), np.float32(1e-30)


@compiled
def _tail(z: np.float32) -> np.float32:
    return ONE / (ONE + FIFTH * z * z)


@compiled
def _density(residual: np.float32, scale: np.float32) -> np.float32:
    """Student's t, with one division."""
    inverse = ONE / (scale * scale + FIFTH * residual * residual)
    tail = scale * scale * inverse
    return T5_PEAK * scale * inverse * tail * tail


@compiled
def link_rows(
    values: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    likeness: np.ndarray,
    gap: np.ndarray,
    least: np.float32,
) -> None:
    """Refine each row's `likeness` to the row before, and the scale `gap` of what that leaves unexplained."""
    for i in range(1, len(values)):
        total, product, squares = ZERO, ZERO, TINY
        sharpness, link = ONE / gap[i], likeness[i]
        for t in range(values.shape[1]):
            before, here = values[i - 1, t] - fitted[i - 1, t], values[i, t] - fitted[i, t]
            tail = _tail((here - link * before) * sharpness)
            w = trust[i - 1, t] * trust[i, t] * tail * tail * tail
            total += w
            product += w * before * here
            squares += w * (before * before + here * here)
        if total > 1.5:
            likeness[i] = min(max(2 * product / squares, 0), 0.999)
            # The weights favour close pairs, and so about halve the variance.
            gap[i] = max(np.sqrt(0.9 * (1 - likeness[i] ** 2) * squares / total), least)


@compiled
def judge_forward(
    values: np.ndarray,
    fitted: np.ndarray,
    odds: np.ndarray,
    by_row: np.ndarray,
    snapshot_odds: np.ndarray,
    snapshot_spread: np.ndarray,
    if_good: np.ndarray,
    if_false: np.ndarray,
) -> np.ndarray:
    """Fill in the chance that the row before is good, `if_good` or `if_false` is each value.

    Returns the chance that the last row's values are good.
    """
    good = np.ones(values.shape[1], np.float32)
    for i in range(len(values)):
        j = max(i - 1, 0)
        scale, link, gap, offset, skew = by_row[0, i], by_row[1, i], by_row[2, i], by_row[3, i], by_row[4, i]
        run = RUN * link * link * link * link
        for t in range(values.shape[1]):
            residual, expected = values[i, t] - fitted[i, t], link * (values[j, t] - fitted[j, t])
            level = skew * abs(fitted[i, t])
            alone = _density(residual, (scale + level) * snapshot_spread[t])
            loose = gap + (GROWTH + skew) * abs(expected) + np.float32(0.3) * level
            linked = _density(residual - expected, loose * snapshot_spread[t]) + FRONT * alone
            false = (odds[i, t] + offset) * snapshot_odds[t]
            stay = run if odds[j, t] < SURELY_FALSE else ZERO
            good_good, good_false = good[t] * linked, good[t] * false
            now_good = good_good + (ONE - good[t]) * (ONE - stay) * alone + TINY
            now_false = good_false + (ONE - good[t]) * ((ONE - stay) * false + stay * linked) + TINY
            if_good[i, t], if_false[i, t] = good_good / now_good, good_false / now_false
            good[t] = now_good / (now_good + now_false)
    return good


@compiled
def judge_backward(
    values: np.ndarray,
    fitted: np.ndarray,
    odds: np.ndarray,
    scale: np.ndarray,
    snapshot_spread: np.ndarray,
    good: np.ndarray,
    trust: np.ndarray,
    pull: np.ndarray,
) -> np.ndarray:
    """Turn the forward pass's arrays into `trust`, and `pull`, the bounded residual that the fit follows.

    Returns each row's sums of trust, of regression weight, of weighted z², and of doubt within reach.
    """
    sums = np.empty((4, len(values)), np.float32)
    narrow, before = ONE / snapshot_spread, np.empty_like(good)
    for i in range(len(values) - 1, -1, -1):
        for t in range(len(good)):
            before[t] = good[t] * trust[i, t] + (ONE - good[t]) * pull[i, t]
        sums[:, i] = _settle_row(values[i], fitted[i], odds[i], scale[i], narrow, good, trust[i], pull[i])
        good, before = before, good
    return sums


@compiled
def _settle_row(
    values: np.ndarray,
    fitted: np.ndarray,
    odds: np.ndarray,
    scale: np.float32,
    narrow: np.ndarray,
    good: np.ndarray,
    trust: np.ndarray,
    pull: np.ndarray,
) -> tuple:
    sharpness, reach = ONE / scale, REACH * scale
    trusted, weight, squares, close = ZERO, ZERO, ZERO, ZERO
    for t in range(len(values)):
        present, residual = np.float32(odds[t] < SURELY_FALSE), values[t] - fitted[t]
        # A slight doubt is no doubt, so that a clean value stays exactly as it is.
        p = present * min(good[t] * np.float32(1.05), ONE)
        z = residual * sharpness * narrow[t]
        w = p * np.float32(1.2) * _tail(z)
        trust[t], pull[t] = p, w * residual
        trusted += p
        weight += w
        squares += w * z * z
        close += (present - p) * np.float32(abs(residual) < reach)
    return trusted, weight, squares, close


@compiled
def repair(
    values: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    likeness: np.ndarray,
    known: np.ndarray,
    out: np.ndarray,
) -> float:
    """Each value as far as it is trusted; for the rest, the fit plus what the rows on both sides add.

    `known` is room to work in. Returns how many values were guessed with no help from either side.
    """
    guess, guess_known = np.zeros(values.shape[1], np.float32), np.zeros(values.shape[1], np.float32)
    for i in range(len(values)):
        for t in range(len(guess)):
            out[i, t], known[i, t] = guess[t], guess_known[t]
        _pass_on(values[i], fitted[i], trust[i], likeness[(i + 1) % len(values)], guess, guess_known)
    blind = 0.0
    for i in range(len(values) - 1, -1, -1):
        blind += float(_mend_row(values[i], fitted[i], trust[i], known[i], guess, guess_known, out[i]))
        _pass_on(values[i], fitted[i], trust[i], likeness[i], guess, guess_known)
    return blind


@compiled
def _pass_on(
    values: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    link: np.float32,
    guess: np.ndarray,
    known: np.ndarray,
) -> None:
    """Carry the guess of the residuals, and the share of their variance that it explains, to the next row."""
    for t in range(len(values)):
        p = trust[t]
        guess[t] = link * (p * (values[t] - fitted[t]) + (ONE - p) * guess[t])
        known[t] = link * link * (p + (ONE - p) * known[t])


@compiled
def _mend_row(
    values: np.ndarray,
    fitted: np.ndarray,
    trust: np.ndarray,
    out_known: np.ndarray,
    guess: np.ndarray,
    known: np.ndarray,
    out: np.ndarray,
) -> np.float32:
    """Join the guess from above, which `out` holds, with that from below."""
    blind = ZERO
    for t in range(len(values)):
        above, below = ONE - out_known[t], ONE - known[t]
        borrowed = (below * out[t] + above * guess[t]) / (above + below - above * below)
        out[t] = trust[t] * values[t] + (ONE - trust[t]) * (fitted[t] + borrowed)
        blind += (ONE - trust[t]) * above * below
    return blind
