defaults:
  - command
  - _self_

runs: null
output: null
metric: null
better: auto
threshold: null
at_step: null
baseline: null
reference: null
title: null
seed: 0

hydra:
  help:
    app_name: mbrl-report
    template: |
      Compare runs. Writes report.html, summary.csv, summary.tex, improvement.csv and figures/.

        mbrl-report runs=runs/s
        mbrl-report runs=runs/s threshold=950 baseline=mbpo reference=published.csv
        mbrl-report 'runs=[runs/pid,runs/learned]' metric=eval/mae output=paper

        runs=DIR        a folder with runs at any depth, or a list of folders
        output=DIR      where to write (default: the runs' folder)
        metric=KEY      a key of metrics.jsonl (default: eval/return; error for mbrl-control)
        better=WORD     higher, lower or auto: higher for returns and lower for the rest
        threshold=X     a score to reach, or one for each task: '{hopper:3000,ant:4000}'
        at_step=N       compare at this step, and not at each run's end
        baseline=LABEL  the group that probabilities of improvement are over
        reference=FILE  curves to overlay, with the columns method, env, seed, env_step, return
        title=TEXT      the page's title
        seed=0          of the bootstrap
