"""Training through ppsci's Solver, with epochs that replay exactly and checkpoints that are never half written."""

import math
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from omegaconf import DictConfig

from functions_data import DataFuncs
from functions_loss_metric import compute_inaccuracy, cross_entropy_loss_func, stream_losses
from functions_vis import plot_curves
from t4sr.expression.operators import PAD
from t4sr.network.backend import Tensor, nn, paddle, ppsci_package
from t4sr.network.checkpoint import Checkpoint, Description, checkpoint_bytes, unpickle_arrays
from t4sr.network.eager import weights_of
from t4sr.network.muon import Muon
from t4sr.runtime.outputs import Folder
from t4sr.synthesis import stream
from t4sr.synthesis.families import Family

Arrays = dict[str, Any]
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


class _OutOfTime(Exception):
    """The Solver has no other way to end early."""


class Training(ABC):
    """What the paper's model and the bundled kind share. A batch goes through the network in `parts`."""

    score: str  # the name of the validation figure, which is better when lower

    def __init__(
        self, cfg: DictConfig, network: nn.Layer, description: Description, batch_size: int, steps: int
    ) -> None:
        self.cfg, self.network, self.description, self.folder = cfg, network, description, Folder(cfg.output_dir)
        self.rank, self.ranks = paddle.distributed.get_rank(), paddle.distributed.get_world_size()
        self.history: list[dict[str, float]] = []
        self.batch_size, self.parts, self.steps = batch_size, math.ceil(batch_size / cfg.TRAIN.micro_batch_size), steps
        self.solver = self._new_solver()

    @abstractmethod
    def _validation(self) -> tuple[Arrays, Arrays]:
        """Inputs and labels."""

    @abstractmethod
    def _batches(self, epoch: int) -> Iterator[tuple[Arrays, Arrays, float]]:
        """This process's parts, which only the seed and the epoch decide, each with its share of the batch's tokens."""

    @abstractmethod
    def _loss(self, outputs: Any, labels: Any, training: bool) -> Tensor: ...

    @abstractmethod
    def _metric(self, outputs: Any, labels: Any) -> dict[str, Tensor]: ...

    @abstractmethod
    def _rate(self, step: int) -> float: ...

    @abstractmethod
    def _new_optimizer(self) -> Any: ...

    def _share_of_time(self) -> float:
        """Of `TRAIN.minutes`, as of the end of the last epoch."""
        minutes = self.cfg.TRAIN.minutes
        return self.history[-1].get("seconds", 0.0) / 60 / minutes if minutes and self.history else 0.0

    def _new_solver(self) -> Any:
        settings, (inputs, labels) = self.cfg.TRAIN, self._validation()
        calls, by_epoch = self.steps * self.parts, settings.lr_scheduler.by_epoch
        self.schedule = ppsci.optimizer.lr_scheduler.LambdaDecay(
            settings.epochs,
            calls,
            settings.lr_scheduler.learning_rate,
            lambda call: self._rate(call if by_epoch else call // self.parts),
            by_epoch=by_epoch,
        )()
        self.optimizer = self._new_optimizer()
        loader = {
            "dataset": {"name": "NamedArrayDataset", "input": inputs, "label": labels},
            "batch_size": min(settings.micro_batch_size, *map(len, labels.values())),
            "sampler": {"name": "BatchSampler", "drop_last": False, "shuffle": False},
            "num_workers": 0,
        }

        def weighted(outputs: Any, labels: Any, weights: Any) -> dict[str, Tensor]:
            return {"ce_loss": self._loss(outputs, labels, True) * weights["share"]}

        def plain(outputs: Any, labels: Any, weights: Any) -> dict[str, Tensor]:
            return {"ce_loss": self._loss(outputs, labels, False)}

        # The constraint's loader is never read: `run` gives it each epoch's batches.
        named = {key: lambda outputs, key=key: outputs[key] for key in self.network.output_keys}
        self.constraint = ppsci.constraint.SupervisedConstraint(
            deepcopy(loader), ppsci.loss.FunctionalLoss(weighted), named, name="train"
        )
        metric = {"tokens": ppsci.metric.FunctionalMetric(self._metric)}
        validator = ppsci.validate.SupervisedValidator(
            loader, ppsci.loss.FunctionalLoss(plain), named, metric, name="val"
        )
        return ppsci.solver.Solver(
            self.network,
            {"train": self.constraint},
            str(self.folder.path),
            self.optimizer,
            epochs=settings.epochs,
            iters_per_epoch=calls,
            update_freq=self.parts,
            log_freq=self.cfg.log_freq * self.parts,
            validator={"val": validator},
            eval_with_no_grad=True,
        )

    def _tensors(self, epoch: int) -> Iterator[tuple[dict[str, Tensor], ...]]:
        for inputs, labels, share in self._batches(epoch):
            weights = {"share": np.float32(share * self.parts * self.ranks)}  # the Solver averages over both
            yield tuple({key: paddle.to_tensor(a) for key, a in arrays.items()} for arrays in (inputs, labels, weights))

    def _save_weights(self, name: str, weights: Arrays) -> None:
        self.folder.write(f"checkpoints/{name}", checkpoint_bytes(name, self.description, weights))

    def _save(self, name: str) -> None:
        weights = weights_of(self.network)
        moments = {key: value.numpy() for key, value in self.optimizer.state_dict().items() if key != "LR_Scheduler"}
        state = {"format": RESUME_FORMAT, "description": self.description.to_json(), "weights": weights}
        state |= {"optimizer": moments, "history": self.history}
        self._save_weights(f"{name}.pdparams", weights)
        self.folder.write(f"checkpoints/{name}{RESUME_SUFFIX}", pickle.dumps(state, protocol=4))

    def _finish_epoch(self, epoch: int, loss: float, seconds: float) -> None:
        settings, key = self.cfg.TRAIN, self.score
        best = min((record.get(key, math.inf) for record in self.history), default=math.inf)
        self.history.append({"epoch": epoch, "training loss": loss})
        if settings.minutes:
            clock = paddle.to_tensor([seconds], "float32")
            if self.ranks > 1:  # all must agree on the rate, and on when to stop
                paddle.distributed.broadcast(clock, 0)
            self.history[-1]["seconds"] = clock.item()
        is_due = settings.eval_during_train and settings.eval_freq > 0 and epoch % settings.eval_freq == 0
        if is_due or epoch == settings.epochs or self._share_of_time() >= 1:
            self.history[-1][key] = float(self.solver.eval(epoch)[0])
        if self.rank:
            return
        has_best = self.folder.place("checkpoints/best_model.pdparams").exists()
        if key in self.history[-1] and (self.history[-1][key] < best or not has_best):
            self._save("best_model")
        if settings.save_freq > 0 and epoch % settings.save_freq == 0:
            self._save(f"epoch_{epoch}")
        self._save("latest")
        if key in self.history[-1]:
            self.folder.write("curves.png", plot_curves(self.history))

    def resume(self, state: dict[str, Any]) -> None:
        self.history = state["history"]
        self.optimizer.set_state_dict(state["optimizer"] | {"LR_Scheduler": self.schedule.state_dict()})
        self.solver.best_metric["epoch"] = len(self.history)  # the Solver goes on from the epoch after this

    def run(self) -> None:
        train_one_epoch = self.solver.train_epoch_func
        started = time.perf_counter() - (self.history[-1].get("seconds", 0.0) if self.history else 0.0)

        def replayable_epoch(solver: Any, epoch: int, log_freq: int) -> None:
            if self._share_of_time() >= 1:
                raise _OutOfTime
            paddle.seed(int(np.random.default_rng([self.cfg.seed, epoch, self.rank]).integers(2**31)))
            self.schedule.step((epoch - 1) * (1 if self.schedule.by_epoch else solver.iters_per_epoch))
            self.constraint.data_iter = self._tensors(epoch)
            train_one_epoch(solver, epoch, log_freq)
            self._finish_epoch(epoch, float(solver.train_output_info["train"].avg), time.perf_counter() - started)

        self.solver.train_epoch_func = replayable_epoch
        # The Solver's own saving writes in place, and forgets the best score on resuming.
        with mock.patch.object(ppsci.utils.save_load, "save_checkpoint"), suppress(_OutOfTime):
            self.solver.train()


class PaperTraining(Training):
    score = "validation inaccuracy"

    def __init__(self, cfg: DictConfig, network: nn.Layer, description: Description, data: DataFuncs) -> None:
        self.data, share = data, math.ceil(len(data.targets_train) / paddle.distributed.get_world_size())
        batch_size, steps = min(cfg.TRAIN.batch_size, share), cfg.TRAIN.iters_per_epoch
        super().__init__(cfg, network, description, batch_size, steps if steps > 0 else math.ceil(share / batch_size))

    def _named(self, values: np.ndarray, targets: np.ndarray) -> tuple[Arrays, Arrays]:
        inputs = dict(zip(self.network.input_keys, (values, targets[:, :-1]), strict=True))
        return inputs, {self.network.output_keys[0]: targets[:, 1:]}

    def _validation(self) -> tuple[Arrays, Arrays]:
        return self._named(self.data.values_val, self.data.targets_val)

    def _batches(self, epoch: int) -> Iterator[tuple[Arrays, Arrays, float]]:
        values, targets = self.data.values_train, self.data.targets_train
        order = np.random.default_rng([self.cfg.seed, epoch]).permutation(len(targets))
        for batch in np.resize(order, (self.steps, self.ranks, self.batch_size)):
            tokens = (targets[batch, 1:] != PAD).sum()
            for part in np.array_split(batch[self.rank], self.parts):
                used = targets[part][:, : (targets[part] != PAD).sum(axis=1).max()]  # without columns of mere padding
                yield *self._named(values[part], used), (used[:, 1:] != PAD).sum() / tokens

    def _loss(self, outputs: Any, labels: Any, training: bool) -> Tensor:
        smoothing = self.cfg.TRAIN.label_smoothing * training
        return cross_entropy_loss_func(outputs, labels, label_smoothing=smoothing)["ce_loss"]

    def _metric(self, outputs: Any, labels: Any) -> dict[str, Tensor]:
        return compute_inaccuracy(outputs, labels)

    def _rate(self, step: int) -> float:
        return learning_rate(step, self.description.arguments["d_model"], self.cfg.TRAIN.lr_warmup)

    def _new_optimizer(self) -> Any:
        clip = nn.ClipGradByGlobalNorm(self.cfg.TRAIN.clip_norm) if self.cfg.TRAIN.clip_norm else None
        return ppsci.optimizer.Adam(self.schedule, **self.cfg.TRAIN.adam, grad_clip=clip)(self.network)


class StreamTraining(Training):
    """The bundled kind of network on fresh examples, with a user's families mixed in."""

    score = "validation token loss"

    def __init__(self, cfg: DictConfig, network: nn.Layer, description: Description, families: list[Family]) -> None:
        self.families = families
        super().__init__(cfg, network, description, cfg.TRAIN.batch_size, cfg.TRAIN.iters_per_epoch)

    def _named(self, lesson: stream.Lesson) -> tuple[Arrays, Arrays]:
        inputs = {key: getattr(lesson, key) for key in self.network.input_keys}
        return inputs, {"output": lesson.tokens, "sizes": lesson.sizes}

    def _validation(self) -> tuple[Arrays, Arrays]:
        examples = stream.validation_examples(self.cfg.STREAM.validation_size)
        return self._named(stream.as_lesson(examples, self.description.rows))

    def _batches(self, epoch: int) -> Iterator[tuple[Arrays, Arrays, float]]:
        for index in range((epoch - 1) * self.steps, epoch * self.steps):
            seed = [self.cfg.seed, self.rank, index]
            examples = stream.draw_examples(self.batch_size, seed, self.families, self.cfg.STREAM.share)
            lesson, lengths = stream.as_lesson(examples, self.description.rows), (examples.ids != PAD).sum(1)
            for part in np.array_split(lengths.argsort(), self.parts):  # of like length, to save on padding
                yield *self._named(lesson.part(part)), lengths[part].sum() / lengths.sum() / self.ranks

    def _loss(self, outputs: Any, labels: Any, training: bool) -> Tensor:
        losses = stream_losses(outputs, labels)
        return losses["token_loss"] + stream.SIZE_WEIGHT * losses["size_loss"]

    def _metric(self, outputs: Any, labels: Any) -> dict[str, Tensor]:
        return stream_losses(outputs, labels)

    def _rate(self, step: int) -> float:
        progress = max(step / (self.steps * self.cfg.TRAIN.epochs), self._share_of_time())
        return stream.learning_rate_share(step, progress, self.cfg.TRAIN.lr_warmup)

    def _new_optimizer(self) -> Any:
        return Muon(self.network, self.schedule, self.cfg.TRAIN.clip_norm, **self.cfg.TRAIN.adam)

    def _save(self, name: str) -> None:
        super()._save(name)
        if name == "latest":
            halved = {key: value.astype(np.float16) for key, value in weights_of(self.network).items()}
            self._save_weights("latest.safetensors", halved)
