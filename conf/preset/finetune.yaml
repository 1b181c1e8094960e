# @package _global_
# The bundled weights, on the stream with your own formulas mixed in.
defaults:
  - pretrain
  - _self_

STREAM:
  formulas_path: "" # must be given
  validation_size: 256

TRAIN:
  minutes: 10
  epochs: 100000
  iters_per_epoch: 20
  eval_freq: 10
  lr_warmup: 30
  lr_scheduler:
    learning_rate: 1.5e-4
  batch_size: 64
