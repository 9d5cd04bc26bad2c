# @package _global_
# Smaller nets than the published ones, so that the pendulum is solved in minutes on any processor.
steps: 2500
learner: {hidden: [128, 128]}
model: {hidden: [64, 64, 64]}
