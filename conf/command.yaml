# Shared by all commands: they write their own folders, so Hydra writes none.
defaults:
  - _self_
  - override hydra/job_logging: stdout

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: runs/sweep_${now:%Y%m%d-%H%M%S-%f}
    subdir: .
  job_logging:
    root:
      level: WARNING
    handlers:
      console:
        stream: ext://sys.stderr
