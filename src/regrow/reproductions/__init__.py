"""The two works: their settings, experiments, figures and claims."""
