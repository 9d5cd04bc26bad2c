defaults:
  - command
  - _self_

run_dir: null
output: null
input_dtype: auto
tolerance: 1e-5
seed: 0

hydra:
  help:
    app_name: mbrl-export
    template: |
      Write a trained policy as one ONNX file, from flat observations to actions in the task's units.

        mbrl-export run_dir=runs/a

        run_dir=DIR       a run of mbrl-train that has a policy net
        output=FILE       default: run_dir/policy.onnx
        input_dtype=auto  float32, float64, or auto: float32 unless the policy needs more digits
        tolerance=1e-5    how far the file may be from the policy, as a share of the action range
        seed=0            picks the observations on which that is checked
