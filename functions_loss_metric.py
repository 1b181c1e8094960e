"""The loss and the metric, in the form that the Solver calls them. Both ignore padding."""

from typing import Any

from t4sr.expression.operators import PAD, VOCABULARY
from t4sr.network.backend import Tensor, nn


def _logits_and_labels(output_dict: dict[str, Tensor], label_dict: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    key = next(key for key in label_dict if key in output_dict)
    return output_dict[key], label_dict[key].astype("int64").reshape(output_dict[key].shape[:-1])


def _mean_over_tokens(values: Tensor, labels: Tensor) -> Tensor:
    counted = (labels != PAD).astype(values.dtype)
    return (values * counted).sum() / counted.sum().clip(min=1)


def cross_entropy_loss_func(
    output_dict: dict[str, Tensor], label_dict: dict[str, Tensor], *args: Any, label_smoothing: float = 0.0
) -> dict[str, Tensor]:
    """Written out, because Paddle's own is wrong when it both smooths and ignores an index."""
    logits, labels = _logits_and_labels(output_dict, label_dict)
    classes = logits.shape[-1]
    goal = (1 - label_smoothing) * nn.functional.one_hot(labels, classes).astype(
        logits.dtype
    ) + label_smoothing / classes
    return {"ce_loss": _mean_over_tokens(-(goal * nn.functional.log_softmax(logits)).sum(-1), labels)}


def compute_inaccuracy(output_dict: dict[str, Tensor], label_dict: dict[str, Tensor], *args: Any) -> dict[str, Tensor]:
    """The share of tokens that are predicted wrongly, given the right ones before them."""
    logits, labels = _logits_and_labels(output_dict, label_dict)
    return {"inaccuracy_mean": _mean_over_tokens((logits.argmax(-1) != labels).astype("float32"), labels)}


def stream_losses(output_dict: dict[str, Tensor], label_dict: dict[str, Tensor], *args: Any) -> dict[str, Tensor]:
    """For the bundled kind of network: the cross-entropy of tokens, and that of the sizes of constants."""
    logits, sizes = output_dict["output"], label_dict["sizes"].astype("int64")
    words = cross_entropy_loss_func({"output": logits[..., : len(VOCABULARY)]}, label_dict)["ce_loss"]
    misses = nn.functional.cross_entropy(logits[..., len(VOCABULARY) :], sizes.clip(min=0)[..., None], reduction="none")
    return {"token_loss": words, "size_loss": _mean_over_tokens(misses[..., 0], sizes + 1)}
