"""The training loop, evaluation, run folders and loggers."""
