"""Plug-ins on torch tensors: `program_of(rule).run("change", apply, rule, weight, net)`."""
