"""The best few terms of a library, by a beam search. Greedy choice fails when terms are nearly collinear."""

from collections.abc import Callable

import numpy as np

from t4sr.runtime.arrays import FloatArray, IntArray

_INDEPENDENT = 1e-13  # the least squared length that a term of length 1 has left beside those chosen
_CHILDREN = 12  # of one subset, so that near copies of one term do not fill the beam

Loss = Callable[[FloatArray], FloatArray]  # in nats, from a sum of squares


def _distinct_best(subsets: IntArray, merits: FloatArray, keys: IntArray, most: int) -> IntArray:
    order = np.argsort(merits, kind="stable")[: np.count_nonzero(np.isfinite(merits))]
    return order[np.sort(np.unique(keys[subsets[order]].sum(axis=1), return_index=True)[1])[:most]]


def _grown(
    terms: FloatArray, target: FloatArray, costs: FloatArray, loss: Loss, keys: IntArray, width: int, depth: int
) -> list[IntArray]:
    """The beam at each size."""
    subsets, bases, left = np.empty((1, 0), int), np.empty((1, 0, len(target))), target[None]
    lengths, beams = np.einsum("ij,ij->i", terms, terms)[None], []
    for size in range(depth):
        squares = np.einsum("ij,ij->i", left, left)[:, None]
        after = np.maximum(squares - (left @ terms.T) ** 2 / np.maximum(lengths, _INDEPENDENT), 1e-14 * squares)
        merits = np.where(lengths > _INDEPENDENT, loss(after) + costs + costs[subsets].sum(axis=1)[:, None], np.inf)
        most = min(_CHILDREN if size else width, len(terms))
        added = np.argpartition(merits, most - 1, axis=1)[:, :most].ravel()
        parents = np.arange(len(subsets)).repeat(most)
        subsets = np.column_stack([subsets[parents], added])
        if not len(kept := _distinct_best(subsets, merits[parents, added], keys, width)):
            break
        subsets, parents, direction = subsets[kept], parents[kept], terms[added[kept]][:, None]
        bases = bases[parents]
        for _ in range(2):  # once is not orthogonal enough
            direction = direction - direction @ bases.transpose(0, 2, 1) @ bases
        direction /= np.linalg.norm(direction, axis=2, keepdims=True) + 1e-300
        bases, direction = np.concatenate([bases, direction], axis=1), direction[:, 0]
        left = left[parents] - direction * np.einsum("ij,ij->i", left[parents], direction)[:, None]
        lengths = lengths[parents] - (direction @ terms.T) ** 2
        beams.append(subsets)
    return beams


def best_subsets(
    terms: FloatArray, target: FloatArray, costs: FloatArray, loss: Loss, width: int, depth: int
) -> list[tuple[float, IntArray, FloatArray]]:
    """Subsets of the rows of `terms`, of up to `depth`, each with its loss plus costs and its coefficients; best first.

    The beam grows by one term at a time, and then shrinks again, which drops early choices that later ones replace.
    """
    sizes = np.sqrt(np.einsum("ij,ij->i", terms, terms)) + 1e-300
    terms, keys = terms / sizes[:, None], np.random.default_rng(0).integers(2**58, size=len(terms))
    found, shrunk = [], None
    for beam in reversed(_grown(terms, target, costs, loss, keys, width, min(depth, len(target) - 2))):
        subsets, size = beam[: width // 2] if shrunk is None else np.vstack([beam[: width // 2], shrunk]), beam.shape[1]
        with_target = np.concatenate([terms[subsets], np.tile(target, (len(subsets), 1, 1))], axis=1)
        upper = np.asarray(np.linalg.qr(with_target.transpose(0, 2, 1), "r"))
        inverse = np.linalg.inv(upper[:, :size, :size] + 1e-30 * np.eye(size))
        coefficients, squares = (inverse @ upper[:, :size, size:])[..., 0], upper[:, size, size] ** 2
        merits = loss(squares) + costs[subsets].sum(axis=1)
        kept = _distinct_best(subsets, merits, keys, width)
        found += [(float(merits[i]), subsets[i], coefficients[i] / sizes[subsets[i]]) for i in kept]
        others = np.nonzero(~np.eye(size, dtype=bool))[1].reshape(size, size - 1)
        shrunk = subsets[kept][:, others].reshape(len(kept) * size, size - 1)
        without = (squares[:, None] + coefficients**2 / (inverse**2).sum(axis=2))[kept].ravel()
        shrunk = shrunk[_distinct_best(shrunk, loss(without) + costs[shrunk].sum(axis=1), keys, width // 2)]
    return sorted(found, key=lambda entry: entry[0])
