"""The network's features in plain NumPy. Every stored checkpoint was trained on these."""

import numpy as np

from t4sr.expression.operators import MAX_NETWORK_INPUTS
from t4sr.network.features import COLUMN_FEATURES, COLUMNS, ROWS
from t4sr.runtime.arrays import FloatArray

_TINY = 1e-7
_MEAN = np.full(ROWS, 1 / ROWS)
_PAIRS = [np.triu_indices(width) for width in range(COLUMNS)]


def _standardised(a: FloatArray) -> FloatArray:
    centred = a - _MEAN @ a
    return centred / (np.sqrt(_MEAN @ centred**2) + _TINY)


def _ridge(design: FloatArray, target: FloatArray, penalty: float) -> tuple[FloatArray, FloatArray]:
    gram = design.T @ design / ROWS + penalty * np.eye(design.shape[1])
    coefficients = np.linalg.solve(gram, design.T @ target / ROWS)
    return coefficients, target - design @ coefficients


def _squashed(a: FloatArray, limit: float = 8) -> FloatArray:
    return np.arcsinh(a).clip(-limit, limit) / 2


def _ranks(values: FloatArray, ordered: FloatArray) -> FloatArray:
    """The share of a column that is below each value, less the share above it."""
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / ROWS - 1


def _quick_fits(table: FloatArray, log: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fits y as a power law, one with rounded exponents, a curved one and a plane.

    Returns the exponents, what each input is told about the fits [feature, input], and the residuals [row, fit].
    """
    width, inputs, unit = table.shape[1] - 1, _standardised(log)[:, 1:], _standardised(table)
    slopes, after_power = _ridge(inputs, log[:, 0] - log[:, 0].mean(), 1e-10)
    exponents = (slopes / (log[:, 1:].std(0) + _TINY)).clip(-8, 8)
    halves = np.rint(2 * exponents) / 2
    i, j = _PAIRS[width]
    pairs = inputs[:, i] * inputs[:, j]
    curved, after_curved = _ridge(np.hstack([inputs, pairs - pairs.mean(0)]), _standardised(after_power), 1e-3)
    curvature = np.zeros((MAX_NETWORK_INPUTS, width))
    curvature[i, j] = curvature[j, i] = curved[width:]
    weights, after_plane = _ridge(unit[:, 1:], unit[:, 0], 1e-10)
    turn = np.pi * exponents
    findings = [exponents / 2, np.sin(turn), np.cos(turn), np.sin(2 * turn), np.cos(2 * turn)]
    findings += [np.log10(np.abs(exponents - halves) + 1e-6) / 2 + 1, np.arcsinh(3 * weights)]
    findings += [np.arcsinh(3 * curved[:width]), *np.arcsinh(5 * curvature)]
    residuals = [after_power, log[:, 0] - log[:, 1:] @ halves, after_curved, after_plane]
    return exponents, np.array(findings), np.column_stack(residuals)


def features(rows: FloatArray, row_tokens: int):
    """Tokens [row_tokens, 81] and [9, 30] for shuffled rows of y, x1..xk, each column of order one."""
    table, columns = rows[np.arange(ROWS) % len(rows)], rows.shape[1]
    log = np.log(np.where(table != 0, np.abs(table), 1.0))
    exponents, findings, residuals = _quick_fits(table, log)

    shown = table[:row_tokens]
    ranks = np.column_stack([_ranks(*pair) for pair in zip(shown.T, np.sort(table.T), strict=True)])
    cells = np.zeros((row_tokens, 8, COLUMNS))
    cells[:, :, :columns] = np.stack(
        [
            np.sign(shown),
            _standardised(log)[:row_tokens].clip(-5, 5),
            np.arcsinh(0.4 * log[:row_tokens]),
            _standardised(table)[:row_tokens].clip(-6, 6),
            1.7 * ranks,
            _squashed(shown),
            np.sin(shown),
            np.cos(shown),
        ],
        axis=1,
    )
    centred = residuals - np.sort(residuals, 0)[ROWS // 2]
    robust = _squashed(centred / (np.sort(np.abs(centred), 0)[ROWS // 2] + _TINY), 10)
    sign_left = np.sign(table[:, 0]) * (1 - 2 * ((table[:, 1:] < 0) @ np.rint(exponents) % 2))
    left_over = np.column_stack([_standardised(residuals).clip(-6, 6), robust, sign_left])[:row_tokens]

    spread = [np.ones(columns), log.mean(0) / 2, np.log(log.std(0) + 1e-3) / 2, 2 * (table < 0).mean(0)]
    spread += [_squashed(a) for a in (table.min(0), table.max(0), table.mean(0), table.std(0))]
    whole = [*(np.log10(residuals.std(0) + _TINY) / 2 + 1), np.log(min(len(rows), ROWS)) - 4, (columns - 1) / 2 - 2]
    by_column = np.zeros((COLUMNS, COLUMN_FEATURES), np.float32)
    by_column[:columns] = np.vstack([spread, np.pad(findings, ((0, 0), (1, 0))), np.outer(whole, np.ones(columns))]).T
    return np.hstack([cells.reshape(row_tokens, -1), left_over]).astype(np.float32), by_column
