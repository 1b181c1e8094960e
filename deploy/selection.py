"""Chooses the model that `mode=infer` runs: an export if there is one, else weights. Paddle loads only if needed."""

from omegaconf import DictConfig

from deploy.manifest import Files, read_manifest
from t4sr.network.checkpoint import read_checkpoint
from t4sr.network.loading import load_for_search
from t4sr.network.models import Model


def check_keys(settings: DictConfig) -> None:
    """Refuses by name what this build cannot honour."""
    for key, only in (("engine", "native"), ("precision", "fp32")):
        if settings[key] != only:
            raise ValueError(f"INFER.{key}={settings[key]} cannot be honoured: only {only} is supported")
    if settings.device not in (None, "cpu", "gpu"):
        raise ValueError(f"INFER.device={settings.device} cannot be honoured: only cpu and gpu are supported")
    for key in ("batch_size", "max_batch_size", "num_cpu_threads"):
        if not isinstance(settings[key], int) or settings[key] < 1:
            raise ValueError(f"INFER.{key} must be a whole number above 0, not {settings[key]!r}")


def _from_weights(settings: DictConfig, heads: int) -> Model:
    checkpoint = read_checkpoint(settings.pretrained_model_path, heads)
    is_compact = checkpoint.description.model == "compact"
    if not is_compact or settings.device == "gpu":  # a GPU that was asked for must exist
        from t4sr.network.backend import choose_device

        choose_device(settings.device, settings.gpu_id)
    print(f"Model: {checkpoint.title}")
    if is_compact and settings.device == "gpu":
        print("This kind of model runs on the GPU only from an export; the search uses the CPU.")
    return load_for_search(checkpoint)


def _from_export(files: Files, settings: DictConfig, heads: int) -> Model:
    from deploy.predictor import load_export
    from t4sr.network.backend import choose_device

    choose_device(settings.device, settings.gpu_id)
    manifest, asked = read_manifest(files), settings.pretrained_model_path
    if asked and read_checkpoint(asked, heads).digest != manifest.weights_digest:
        raise ValueError(
            f"the export at {files.graph} was made from other weights ({manifest.weights_title}) than {asked}; "
            "run mode=export with them, or choose another INFER.export_path"
        )
    print(f"Model: the exported graph {files.graph}, of {manifest.weights_title}")
    return load_export(files, manifest.description, settings)


def model_to_infer_with(cfg: DictConfig) -> Model:
    settings = cfg.INFER
    check_keys(settings)
    files = Files.named(settings.pdmodel_path, settings.pdiparams_path)
    if any(path.exists() for path in files):
        return _from_export(files, settings, cfg.MODEL.heads)
    if files != Files.at(settings.export_path):
        raise FileNotFoundError(f"no export at {files.graph}")
    return _from_weights(settings, cfg.MODEL.heads)
