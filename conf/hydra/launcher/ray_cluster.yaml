# A Ray cluster that is already running. Needs value-mbrl[ray].
defaults:
  - ray

ray:
  init:
    address: auto
    object_store_memory: null  # the cluster's own: Ray refuses the size that Hydra would fill in
  remote:
    num_cpus: 1  # as many as threads=
    num_gpus: 0  # 1, or a share such as 0.25, with device=cuda
    max_retries: 10  # a job on a lost node goes on from its checkpoint on another
