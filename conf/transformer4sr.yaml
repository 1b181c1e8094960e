defaults:
  - _self_
  - preset: null # pretrain or finetune; with none, mode=train trains the paper's model
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  run:
    dir: . # Hydra would make any other, whether or not the run writes there
  output_subdir: null
  job:
    chdir: false
  help:
    app_name: transformer4sr
    template: |
      Finds the law behind a table of measurements.

        transformer4sr mode=app                                   in the browser
        transformer4sr mode=infer INFER.data_path=table.csv       here; it saves a report, a figure and a workbook

      The keys of mode=infer that are needed most:

        INFER.target=rate              the column to explain; by default the last
        INFER.inputs=[conc,T]          what it depends on; by default all other columns of numbers
        INFER.group=enzyme             a column of labels: one law for all, with constants that may differ
        INFER.uncertainty=sd           a column of standard deviations
        INFER.experiment=growth        or decay, dose-response, binding and others; by default it goes by the names
        INFER.formula=Gompertz         fit this model or formula, and do not search
        INFER.time=t                   find differential equations in this column
        INFER.compare=[EC50]           do the groups differ in this constant?
        INFER.invert=[0.5,2]           read these values off the curve
        INFER.time_limit=30            seconds to search; by default 10
        output_dir=results             where the files go

      Put a key in quotes if its value has spaces or brackets: 'INFER.target=rate (uM/s)'.

      Other modes: batch for many tables; train, eval and export for the network.
      transformer4sr-generate takes the keys under DATA_GENERATE. --hydra-help lists Hydra's own flags.

      All keys, with their defaults:

      $CONFIG

mode: train # train, eval, export, infer, batch or app
seed: 2024
output_dir: outputs_transformer4sr/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
log_freq: 20

DATA_GENERATE:
  data_path: ./data_generated/
  num_nodes: [2, 15]
  num_nested_max: 6
  num_consts: [1, 1]
  num_vars: [1, 6]
  seq_length_max: 30
  order_of_mag_limit: 1.0e+9
  num_init_trials: 100000 # the paper has 1000000
  num_sampling_per_eq: 25
  sampling_times: 50
  var_type: normal # normal, log or both
  num_zfill: 8
  num_workers: null # one for each core

DATA:
  data_path: ./data_generated/
  data_path_srsd: [./srsd-feynman_easy/]
  ratio: [0.8, 0.1, 0.1]
  sampling_times: ${DATA_GENERATE.sampling_times}
  seq_length_max: 30
  response_variable: [y, x1, x2, x3, x4, x5, x6]
  vocab_library: [add, mul, sin, cos, log, exp, neg, inv, sqrt, sq, cb, C, x1, x2, x3, x4, x5, x6]

# The model that mode=train makes. The other modes take theirs from the checkpoint.
MODEL:
  input_keys: [input, target_seq]
  output_keys: [output]
  encoder: mix # mix, att or mlp
  d_model: 256
  heads: 4
  num_layers_enc: 4
  num_layers_dec: 8
  act: relu
  dropout: 0.25

TRAIN:
  epochs: 1000
  iters_per_epoch: -1 # one pass over the data
  save_freq: 20
  eval_during_train: true
  eval_freq: 20
  lr_warmup: 4000
  lr_scheduler:
    learning_rate: 1.0
    by_epoch: false
  adam:
    beta1: 0.9
    beta2: 0.98
    epsilon: 1.0e-9
  batch_size: 512 # in each process
  micro_batch_size: 64 # tables in memory at once; gradients add up to the batch's
  label_smoothing: 0.0
  clip_norm: null
  minutes: null # stop after the epoch in which this time is up
  pretrained_model_path: null # weights to start from
  checkpoint_path: null # a run to resume, such as run/checkpoints/latest

# The endless stream that the bundled kind of model trains on. The presets switch it on.
STREAM:
  use: false
  from_scratch: false # a new network of MODEL's size; otherwise the bundled weights, unless TRAIN names others
  rows: 39 # of a table that become tokens, in a new network
  validation_size: 1024
  formulas_path: null # your own formulas with their ranges
  share: 0.25 # of the examples that come from them

EVAL:
  num_repeat: 50
  pretrained_model_path: null # a file or URL; null is the bundled model

INFER:
  # The table. With none, the demo runs.
  data_path: null # a file; or a folder or a pattern, whose files are the groups
  target: null # the last column of numbers
  inputs: null # all other columns of numbers
  uncertainty: null # a column of standard deviations of the target
  absolute_sigma: false # take those as they stand, and do not scale the errors to the scatter
  trials: null # a column of totals that the target is a count out of
  noise: null # additive, relative, laplace, poisson, binomial, by_group, drifting, replicates or auto; null infers it
  group: null # a column of labels: its runs get one form, with constants that may vary
  sheet: null
  decimal: null # "." or ","; needed only where the file is ambiguous
  encoding: null # UTF-8, UTF-16 or else Windows-1252
  dayfirst: null # true or false, where dates such as 01/02/2024 leave it open
  across: null # true if each row is a quantity, or the columns are years; asked for only if the file leaves it open
  replicates: null # true if like columns side by side are repeats of the target; the same
  ignore: null # columns to pass over
  leave_out: null # rows, as [3,7], counted from 1 in the table as it was read; the result records them
  corrections: null # cells to read otherwise, as [[3,rate,35.2]]; the same
  result_path: null # a saved result.json: predict on data_path with it, and do not search

  # A time series, in the place of a table. Its `inputs` drive the system, and its `group` labels the runs.
  time: null # the column of times
  states: null # the columns that get an equation; null is all others of numbers
  order: 1 # 2 finds accelerations
  autonomous: true # false lets time itself enter the rates of a search
  between: null # what the inputs do between rows: held, lines, smooth or spline; null goes by their values
  doses: null # a file with the columns time, state, amount and run, for `formula`; or put dosing rows in the table

  # A model to fit, in the place of a search
  formula: null # a name in the catalogue, a formula, or with `time` a system
  varying: null # its constants that get a value in each group, as [Vmax,Km]; null leaves that to the evidence

  # The search
  time_limit: 10
  work_limit: null # replaces time_limit, and gives one result for one seed
  operators: null
  functions: null # your own, as ["sat(u) = u/(1 + u)"]; they also serve in `formula`
  max_size: 60
  guesses: null
  catalogue: true # named models; false, or a file of your own to add
  network: true # false searches without the Transformer
  n_jobs: 1 # threads; -1 is one for each core
  resume_path: null # a result.json of the same columns, whose formulas the search goes on from

  # What is known beforehand
  experiment: null # such as growth, dose-response or binding; null weighs it from the columns, and general does not
  units: {} # by column, as in +INFER.units.length=m; headers such as "length (m)" state their own
  dimensional_constants: true # false allows only pure numbers
  constraints: null # such as [y > 0, y rises with dose]
  template: null # such as a*exp(-E/T)*f(conc)

  # What to work out from the law, or from the one at result_path
  derive: null # expressions of its constants, such as [log(2)/k]
  compare: null # constants in which to compare the groups, pair by pair, as [EC50]
  invert: null # values of the target, or a file of them; gives the input at which each is reached
  at: {} # the other inputs for that, as in +INFER.at.T=300
  readings: null # how many measurements each of those values is the mean of

  # The model
  pretrained_model_path: null # null is the export if there is one, else the bundled model
  export_path: ./inference/transformer4sr
  pdmodel_path: ${INFER.export_path}.json
  pdiparams_path: ${INFER.export_path}.pdiparams
  onnx_path: ${INFER.export_path}.onnx
  device: null # cpu or gpu; null is the GPU if Paddle has one
  engine: native
  precision: fp32
  ir_optim: true
  min_subgraph_size: 30
  gpu_mem: 2000
  gpu_id: 0
  batch_size: 8
  max_batch_size: 128
  num_cpu_threads: 4

# mode=batch takes a folder, a pattern or a file as INFER.data_path, and its other keys from INFER too.
BATCH:
  targets: null # several columns, each of which gets a formula
  group: null # a column; each of its values gets a formula
  workers: null # processes; null is one for each core
  scheduler: null # a Dask scheduler's address, to run on its workers

# mode=app
APP:
  port: null # null is any free one
  browser: true # false only prints the address
  folder: null # where projects are kept; null is the system's folder for the data of programs
