"""Each of the thesis's claims as a predicate over results."""
