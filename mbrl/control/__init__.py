"""Optimal control with known answers."""
