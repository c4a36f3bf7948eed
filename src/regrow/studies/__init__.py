"""Tune, choose, evaluate, summarise, draw: one pipeline for tasks and for streams."""
