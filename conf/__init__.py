"""Hydra configs, installed as `mbrl.conf`."""
