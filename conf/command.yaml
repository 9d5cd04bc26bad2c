# Shared by all commands: they write their own folders, so Hydra writes none.
defaults:
  - _self_
  - override hydra/job_logging: stdout

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ""  # run_dir, or a folder under runs/ that is named after the overrides
    subdir: .
  callbacks:
    sweep:
      _target_: mbrl.cli.sweeps.Sweep
      launch: null
      launcher_pid: null
      swept: []
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr
  job_logging:
    root:
      level: WARNING
    handlers:
      console:
        stream: ext://sys.stderr
