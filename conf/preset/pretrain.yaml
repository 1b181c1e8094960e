# @package _global_
# The bundled kind of model, on the endless stream.
seed: 2025 # the bundled weights have seen the examples of 2024

STREAM:
  use: true

MODEL: # only for STREAM.from_scratch
  d_model: 128
  heads: 4
  num_layers_enc: 3
  num_layers_dec: 3

TRAIN:
  epochs: 100
  iters_per_epoch: 100
  save_freq: 0
  eval_freq: 5
  lr_warmup: 100
  lr_scheduler:
    learning_rate: 2.0e-3 # the peak; it falls to nothing by the last epoch, or by TRAIN.minutes
  adam:
    epsilon: 1.0e-8
  batch_size: 128
  micro_batch_size: 32
  clip_norm: 1.0
