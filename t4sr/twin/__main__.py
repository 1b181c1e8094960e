"""Trains on the endless stream for a set time, on a GPU if PyTorch has one.

OMP_NUM_THREADS=1 python -m t4sr.twin --seconds 1500 --out weights.safetensors [--start WEIGHTS --seed NEW]
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from t4sr.expression.operators import PAD
from t4sr.network.checkpoint import Description, read_checkpoint, write_checkpoint
from t4sr.network.hidden_matrices import is_hidden_matrix
from t4sr.runtime.cores import usable_cores
from t4sr.runtime.launch import one_line_errors
from t4sr.runtime.outputs import require_free
from t4sr.synthesis import stream
from t4sr.twin.muon import StackedMuon
from t4sr.twin.network import Twin

_WARMUP, _SECONDS_BETWEEN_SAVES = 200, 60


class _Lessons(Dataset):
    def __init__(self, batch: int, rows: int, seed: int, precision: torch.dtype) -> None:
        self.batch, self.rows, self.seed, self.precision = batch, rows, seed, precision

    def __len__(self) -> int:
        return 2**40

    def __getitem__(self, index: int) -> list[Tensor]:
        lesson = stream.as_lesson(stream.draw_examples(self.batch, [self.seed, 0, index]), self.rows)
        rows, *others = map(torch.from_numpy, lesson)
        return [rows.to(self.precision), *others]


def losses(network: Twin, lesson: Sequence[Any], device: str) -> tuple[Tensor, Tensor]:
    *inputs, tokens, sizes = (torch.as_tensor(part).to(device, non_blocking=True) for part in lesson)
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
        of_words, of_sizes = (logits.float().flatten(0, 1) for logits in network(*inputs))
    entropy = nn.functional.cross_entropy
    return entropy(of_words, tokens.flatten(), ignore_index=PAD), entropy(of_sizes, sizes.flatten(), ignore_index=-1)


def new_optimizers(network: Twin) -> list[torch.optim.Optimizer]:
    named = dict(network.named_parameters())
    matrices = [named.pop(name) for name in list(named) if is_hidden_matrix(name, named[name].shape)]
    return [StackedMuon(matrices), torch.optim.Adam(named.values(), betas=(0.9, 0.98))]


def train(args: argparse.Namespace) -> None:
    deadline, device = time.perf_counter() + args.seconds, "cuda" if torch.cuda.is_available() else "cpu"
    if args.out.suffix not in (".safetensors", ".pdparams"):
        raise ValueError(f"--out must end in .safetensors or .pdparams, unlike {args.out}")
    require_free(args.out)
    torch.manual_seed(args.seed)
    start = read_checkpoint(args.start) if args.start else None
    if start and start.description.model != "compact":
        raise ValueError(f"{args.start} holds the paper's model, which has no twin")
    depths = {"num_layers_enc": args.encoder_layers or args.layers, "num_layers_dec": args.layers}
    sizes = {"d_model": args.d_model, "heads": args.heads, **depths}
    description = start.description if start else Description("compact", sizes, args.rows)
    network = Twin(**description.arguments)
    if start:
        network.set_weights(start.weights)
    validation = stream.as_lesson(stream.validation_examples(args.validation), description.rows)  # and compiles, once
    on_gpu = device == "cuda"  # it computes in half precision, so half the bytes need cross to it
    source = _Lessons(args.batch, description.rows, args.seed, torch.bfloat16 if on_gpu else torch.float32)
    lessons = iter(DataLoader(source, None, num_workers=args.workers, pin_memory=on_gpu))
    optimizers = new_optimizers(network.to(device))
    started = saved = time.perf_counter()
    for step, lesson in enumerate(lessons):
        now = time.perf_counter()
        progress = (now - started) / max(deadline - started, 1e-9)
        of_words, of_sizes = losses(network, lesson, device)
        (of_words + stream.SIZE_WEIGHT * of_sizes).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = args.rate * stream.learning_rate_share(step, progress, _WARMUP)
            optimizer.step()
        network.zero_grad()
        if now > min(deadline, saved + _SECONDS_BETWEEN_SAVES):
            with torch.no_grad():
                saved, loss = now, losses(network, validation, device)[0]
            if not loss.isfinite():
                raise ValueError(f"the loss is no longer finite; try a lower --rate. {args.out} was left as it was")
            write_checkpoint(args.out, description, network.weights())
            print(
                f"{now - started:.0f} s, {(step + 1) * args.batch} examples, validation token loss {loss:.4f}",
                flush=True,
            )
        if now > deadline:
            break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--out", type=Path, required=True, help="a .safetensors file")
    parser.add_argument("--start", help="weights to go on from; with none, a new network")
    parser.add_argument("--rate", type=float, default=2e-3)
    parser.add_argument("--workers", type=int, default=usable_cores() - 1, help="processes that draw examples")
    parser.add_argument("--encoder-layers", type=int, help="if not as many as --layers")
    wholes = {"d-model": 192, "heads": 6, "layers": 4, "rows": 55, "batch": 512, "validation": 1024, "seed": 1}
    for name, default in wholes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with one_line_errors():
        train(parser.parse_args())


if __name__ == "__main__":
    main()
