# A Slurm job array. At its time limit a job saves, is requeued and goes on. Needs value-mbrl[slurm].
defaults:
  - submitit_slurm

name: value-mbrl
partition: null
timeout_min: 240
max_num_timeout: 100
signal_delay_s: 120
cpus_per_task: 1  # as many as threads=
mem_gb: 8
gpus_per_node: null  # 1 with device=cuda
