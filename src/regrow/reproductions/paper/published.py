"""The accuracies, in percent, that *Continual Learning with Delayed Feedback* reports."""

QUEUE_SIZES = [100, 200, 500, 1000, 2000]
FROZEN = 63.19
BY_ARM = {
    "basic": [60.97, 61.72, 63.11, 64.99, 69.03],
    "colour": [62.73, 63.62, 65.56, 68.34, 73.26],
    "colour+batch": [61.92, 62.60, 63.98, 65.67, 69.35],
    "basic, without the final queue": [61.27, 62.40, 64.91, 68.70, 77.39],
}


def published(arm: str, queue_size: int) -> float:
    """NaN where the paper has no such figure."""
    return dict(zip(QUEUE_SIZES, BY_ARM[arm], strict=True)).get(queue_size, float("nan"))
