"""Tune, choose, evaluate: the one pipeline behind the thesis's chapters and users' own studies."""
