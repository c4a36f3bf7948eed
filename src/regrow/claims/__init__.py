"""Each published claim as a predicate over results. Nothing here simulates."""
