"""A checkpoint's network, ready for a search. The bundled kind runs without Paddle."""

from functools import cache

from t4sr.expression.operators import VOCABULARY
from t4sr.network.checkpoint import Checkpoint, read_checkpoint
from t4sr.network.decoding import CONSTANT_SIZES
from t4sr.network.features import COLUMN_FEATURES, COLUMNS, ROW_FEATURES
from t4sr.network.fused import FusedStepper, folded_decoder
from t4sr.network.models import CompactModel, Model
from t4sr.network.numpy_encoder import NumpyEncoder


def _compact_shapes(d_model: int, num_layers_enc: int, num_layers_dec: int) -> dict[str, tuple[int, ...]]:
    """Of the state dict of a `CompactTransformer`."""
    dense = {"token_head": (d_model, len(VOCABULARY)), "constant_head": (d_model, len(CONSTANT_SIZES))}
    mlps = {"row_mlp": (ROW_FEATURES, 4 * d_model), "column_mlp": (COLUMN_FEATURES, 2 * d_model)}
    norms = ["encoder_norm", "decoder_norm"]
    for stack, depth, kinds in (("encoder", num_layers_enc, ["self"]), ("decoder", num_layers_dec, ["self", "cross"])):
        for i in range(depth):
            dense |= {f"{stack}.{i}.{kind}_attention.W_{role}": (d_model, d_model) for kind in kinds for role in "QKVO"}
            mlps[f"{stack}.{i}.mlp"] = d_model, 4 * d_model
            norms += [f"{stack}.{i}.{kind}_norm" for kind in (*kinds, "mlp")]
    for name, (inputs, hidden) in mlps.items():
        dense |= {f"{name}.0": (inputs, hidden), f"{name}.2": (hidden, d_model)}

    shapes: dict[str, tuple[int, ...]] = {f"{name}.{kind}": (d_model,) for name in norms for kind in ("weight", "bias")}
    for name, (inputs, outputs) in dense.items():
        shapes |= {f"{name}.weight": (inputs, outputs), f"{name}.bias": (outputs,)}
    return shapes | {"column_identity": (COLUMNS, d_model), "embedding.weight": (len(VOCABULARY), d_model)}


def load_for_search(checkpoint: Checkpoint) -> Model:
    description, sizes = checkpoint.description, checkpoint.description.arguments
    if description.model == "paper":
        from t4sr.network.eager import load_model  # imports Paddle

        return load_model(checkpoint)
    if sizes["d_model"] % sizes["heads"]:
        raise ValueError(f"the weights {checkpoint.source} split d_model={sizes['d_model']} in {sizes['heads']} heads")
    checkpoint.require_shapes(_compact_shapes(sizes["d_model"], sizes["num_layers_enc"], sizes["num_layers_dec"]))
    decoder = folded_decoder(checkpoint.weights, sizes["num_layers_dec"])
    stepper = FusedStepper(NumpyEncoder(description, checkpoint.weights), decoder)
    stepper.warm_up()
    return CompactModel(stepper, takes_batches=False)


@cache
def bundled_model() -> Model:
    return load_for_search(read_checkpoint())
