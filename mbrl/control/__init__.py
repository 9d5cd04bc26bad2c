"""Optimal control with known answers.

Import from the modules: `lq` and `idhp` need no torch, which `critics` and `value_iteration` do.
"""
