defaults:
  - command
  - _self_

data: ???  # a CSV, Excel or Parquet file, a list or pattern of them, or minari:ID
time: null  # its column, or two: [Date,Time]
states: []  # the columns to predict
actions: []  # those that a controller may set
disturbances: []  # measured inputs that it may not
batch: null  # a column that labels separate runs
reward: null  # for prefill: the column of the reward for the step from each row
terminated: null  # for prefill: the column that marks a step which ends its episode
run_dir: null  # a new folder under runs/
dry_run: false  # only read the data, and print what was read

# For files that do not say it themselves.
decimal: null  # point or comma
date_order: null  # dmy, mdy or ymd
missing: []  # further words or numbers that mean no value, as in [Bad,-9999]
sheet: null
encoding: null  # UTF-8

held_out: 0.2  # the share at the log's end that only the errors use
horizon: null  # restart the held-out runs from the log after this many steps
max_history: 64
seed: 0
threads: 1
members: 7
hidden: [64, 64]
max_epochs: 60

hydra:
  help:
    app_name: mbrl-fit
    template: |
      Fit a model to a plant's log, test it on the log's end, and write a report.

        mbrl-fit data=log.csv time=t 'states=[T1,T2]' 'actions=[Q1,Q2]' run_dir=runs/m
        mbrl-fit data=log.xlsx 'time=Time (s)' 'states=["温度 (°C)"]' 'actions=["Valve [%]"]'
        mbrl-fit data=minari:mujoco/hopper/medium-v0

      In a list, put double quotes around names with brackets, commas or non-ASCII letters.
      Then train a controller on the model:

        mbrl-train env=fitted env.model=runs/m env.set_point=45 algorithm=pid

      Limits: 5,000,000 rows, and 1 GB a file (100 MB a workbook).
      Set any of these with key=value:

      $CONFIG
