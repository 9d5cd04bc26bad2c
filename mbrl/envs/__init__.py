"""Gymnasium adapters, termination rules and plants."""
