"""Training through ppsci's Solver, with epochs that replay exactly and checkpoints that are never half written."""

import math
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from omegaconf import DictConfig

from functions_data import DataFuncs
from functions_loss_metric import compute_inaccuracy, cross_entropy_loss_func
from functions_vis import plot_curves
from t4sr.expression.operators import PAD
from t4sr.files import replacing
from t4sr.network.backend import nn, paddle, ppsci_package
from t4sr.network.checkpoint import Checkpoint, Description, unpickle_arrays, write_checkpoint

RESUME_FORMAT, RESUME_SUFFIX = 1, ".resume"
ppsci = ppsci_package()


def learning_rate(step: int, d_model: int, warmup: int) -> float:
    step = max(step, 1)
    return d_model**-0.5 * min(step**-0.5, step * max(warmup, 1) ** -1.5)


def read_resume_file(checkpoint_path: str) -> tuple[Checkpoint, dict[str, Any]]:
    """The weights, and the rest of a run's state. They are in one file so that a kill cannot part them."""
    path = Path(checkpoint_path.removesuffix(".pdparams").removesuffix(RESUME_SUFFIX) + RESUME_SUFFIX)
    if not path.is_file():
        raise FileNotFoundError(
            f"cannot resume: there is no {path}; for weights alone, use TRAIN.pretrained_model_path"
        )
    try:
        state = unpickle_arrays(path.read_bytes())
        if state["format"] > RESUME_FORMAT:
            raise ValueError("it is in a newer format than this release reads")
        return Checkpoint(str(path), Description.from_json(state["description"]), state["weights"], ""), state
    except Exception as error:  # damaged pickles raise nearly anything
        raise ValueError(f"cannot resume from {path}: {error}") from None


class Training:
    def __init__(self, cfg: DictConfig, network: nn.Layer, description: Description, data: DataFuncs) -> None:
        self.cfg, self.network, self.description, self.data = cfg, network, description, data
        self.rank, self.ranks = paddle.distributed.get_rank(), paddle.distributed.get_world_size()
        self.folder = Path(cfg.output_dir)
        self.history: list[dict[str, float]] = []
        self.batch_size = min(cfg.TRAIN.batch_size, math.ceil(len(data.targets_train) / self.ranks))
        self.parts = math.ceil(self.batch_size / cfg.TRAIN.micro_batch_size)  # of a batch; the Solver steps after all
        one_pass = math.ceil(len(data.targets_train) / (self.batch_size * self.ranks))
        self.steps = cfg.TRAIN.iters_per_epoch if cfg.TRAIN.iters_per_epoch > 0 else one_pass
        self.solver = self._new_solver()

    def _loader(self, values: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
        inputs = dict(zip(self.network.input_keys, (values, targets[:, :-1]), strict=True))
        return {
            "dataset": {
                "name": "NamedArrayDataset",
                "input": inputs,
                "label": {self.network.output_keys[0]: targets[:, 1:]},
            },
            "batch_size": min(self.cfg.TRAIN.micro_batch_size, len(values)),
            "sampler": {"name": "BatchSampler", "drop_last": False, "shuffle": False},
            "num_workers": 0,
        }

    def _loss(self, outputs: Any, labels: Any, weights: Any) -> dict[str, Any]:
        loss = cross_entropy_loss_func(outputs, labels, label_smoothing=self.cfg.TRAIN.label_smoothing)["ce_loss"]
        return {"ce_loss": loss * weights["share"]}

    def _new_solver(self) -> Any:
        settings, data = self.cfg.TRAIN, self.data
        calls_per_step = 1 if settings.lr_scheduler.by_epoch else self.parts
        self.schedule = ppsci.optimizer.lr_scheduler.LambdaDecay(
            settings.epochs,
            self.steps * self.parts,
            settings.lr_scheduler.learning_rate,
            lambda call: learning_rate(
                call // calls_per_step, self.description.arguments["d_model"], settings.lr_warmup
            ),
            by_epoch=settings.lr_scheduler.by_epoch,
        )()
        self.optimizer = ppsci.optimizer.Adam(self.schedule, **settings.adam)(self.network)
        self.constraint = ppsci.constraint.SupervisedConstraint(
            self._loader(data.values_train, data.targets_train), ppsci.loss.FunctionalLoss(self._loss), name="train"
        )
        validator = ppsci.validate.SupervisedValidator(
            self._loader(data.values_val, data.targets_val),
            ppsci.loss.FunctionalLoss(cross_entropy_loss_func),
            metric={"tokens": ppsci.metric.FunctionalMetric(compute_inaccuracy)},
            name="val",
        )
        return ppsci.solver.Solver(
            self.network,
            {"train": self.constraint},
            str(self.folder),
            self.optimizer,
            epochs=settings.epochs,
            iters_per_epoch=self.steps * self.parts,
            update_freq=self.parts,
            log_freq=self.cfg.log_freq * self.parts,
            validator={"val": validator},
            eval_with_no_grad=True,
        )

    def _batches(self, epoch: int) -> Iterator[tuple[dict[str, Any], ...]]:
        """This process's share of an order that only the seed and the epoch decide."""
        values, targets = self.data.values_train, self.data.targets_train
        order = np.random.default_rng([self.cfg.seed, epoch]).permutation(len(targets))
        for batch in np.resize(order, (self.steps, self.ranks, self.batch_size)):
            tokens = (targets[batch, 1:] != PAD).sum()
            for part in np.array_split(batch[self.rank], self.parts):
                used = targets[part][:, : (targets[part] != PAD).sum(axis=1).max()]  # without columns of mere padding
                share = (used[:, 1:] != PAD).sum() / tokens * self.parts * self.ranks  # so that each token counts alike
                inputs = dict(
                    zip(self.network.input_keys, map(paddle.to_tensor, (values[part], used[:, :-1])), strict=True)
                )
                labels = {self.network.output_keys[0]: paddle.to_tensor(used[:, 1:])}
                yield inputs, labels, {"share": paddle.to_tensor(share, "float32")}

    def _save(self, name: str) -> None:
        weights = {key: value.numpy() for key, value in self.network.state_dict().items()}
        moments = {key: value.numpy() for key, value in self.optimizer.state_dict().items() if key != "LR_Scheduler"}
        state = {"format": RESUME_FORMAT, "description": self.description.to_json(), "weights": weights}
        write_checkpoint(self.folder / "checkpoints" / f"{name}.pdparams", self.description, weights)
        with replacing(self.folder / "checkpoints" / f"{name}{RESUME_SUFFIX}") as draft:
            draft.write_bytes(pickle.dumps(state | {"optimizer": moments, "history": self.history}, protocol=4))

    def _finish_epoch(self, epoch: int, loss: float) -> None:
        settings, key = self.cfg.TRAIN, "validation inaccuracy"
        best = min((record.get(key, math.inf) for record in self.history), default=math.inf)
        self.history.append({"epoch": epoch, "training loss": loss})
        is_due = settings.eval_during_train and settings.eval_freq > 0 and epoch % settings.eval_freq == 0
        if is_due or epoch == settings.epochs:
            self.history[-1][key] = float(self.solver.eval(epoch)[0])
        if self.rank:
            return
        has_best = (self.folder / "checkpoints" / "best_model.pdparams").exists()
        if key in self.history[-1] and (self.history[-1][key] < best or not has_best):
            self._save("best_model")
        if settings.save_freq > 0 and epoch % settings.save_freq == 0:
            self._save(f"epoch_{epoch}")
        self._save("latest")
        if key in self.history[-1]:
            plot_curves(self.history, self.folder / "curves.png")

    def resume(self, state: dict[str, Any]) -> None:
        self.history = state["history"]
        self.optimizer.set_state_dict(state["optimizer"] | {"LR_Scheduler": self.schedule.state_dict()})
        self.solver.best_metric["epoch"] = len(self.history)  # the Solver goes on from the epoch after this

    def run(self) -> None:
        train_one_epoch = self.solver.train_epoch_func

        def replayable_epoch(solver: Any, epoch: int, log_freq: int) -> None:
            paddle.seed(int(np.random.default_rng([self.cfg.seed, epoch, self.rank]).integers(2**31)))
            self.schedule.step((epoch - 1) * (1 if self.schedule.by_epoch else solver.iters_per_epoch))
            self.constraint.data_iter = self._batches(epoch)
            train_one_epoch(solver, epoch, log_freq)
            self._finish_epoch(epoch, float(solver.train_output_info["train"].avg))

        self.solver.train_epoch_func = replayable_epoch
        # The Solver's own saving writes in place, and forgets the best score on resuming.
        with mock.patch.object(ppsci.utils.save_load, "save_checkpoint"):
            self.solver.train()
