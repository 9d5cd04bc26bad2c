defaults:
  - command
  - _self_

run_dir: null
episodes: 10
seed: 0
video: false
diagnostics: false
horizon: 20
device: cpu
threads: 1
compile: false

hydra:
  help:
    app_name: mbrl-eval
    template: |
      Evaluate a trained agent's best actions. Prints one JSON object.

        mbrl-eval run_dir=runs/a episodes=10 seed=7
        mbrl-eval run_dir=runs/a video=true diagnostics=true

        run_dir=DIR        a run of mbrl-train
        episodes=10
        seed=0             fixes the episodes' starts
        video=false        true films the first episode as run_dir/video.mp4; or give a .mp4 file
        diagnostics=false  true tests the model on these episodes: run_dir/diagnostics.html
        horizon=20         how many steps ahead the diagnostics predict
        device=cpu threads=1 compile=false  for planners and diagnostics
