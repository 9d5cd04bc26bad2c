# One job on each core of this machine. Needs value-mbrl[joblib].
defaults:
  - joblib

n_jobs: -1
batch_size: 1  # or joblib, after a few finished runs, hands long ones out in batches
