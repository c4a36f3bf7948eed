"""One sentence that says whether learning helped."""

import xarray as xr

from regrow.studies.streams.measures import interval

CONTROL = "Frozen"
BASELINES = {"Majority": "the commonest class", "LastLabel": "the last label that came"}


def verdict(summary: xr.Dataset) -> str:
    """For the first stream and way in which labels come. Accuracy would hide a rare class."""
    own = summary.isel(stream=0)
    arms = own[["strategy", "labels"]].assign(came=own.labels_came.sum("network")).to_pandas()
    first_way = next((way for way in arms.labels if way != "none"), "none")
    arms = arms[(arms.labels == "none") | ((arms.labels == first_way) & (arms.came > 0))]
    is_rare = bool(own.scores.sel(measure="average_precision").notnull().any())
    measure = "average_precision" if is_rare else "accuracy"
    scores = own.scores.sel(measure=measure, arm=arms.index)
    means = interval(scores)[0].to_series()
    rivals = means[~arms.strategy.isin([CONTROL, *BASELINES])].dropna()
    if rivals.empty:
        return "Nothing was learned: every strategy diverged or got no label."
    best, control = rivals.idxmax(), arms.index[arms.strategy == CONTROL][0]
    # The best of several is lucky too, so its interval is widened by Bonferroni's rule.
    gains = scores.sel(arm=best) - scores.sel(arm=control)
    gain, margin = map(float, interval(gains, 1 - 0.05 / len(rivals)))
    what, before = measure.replace("_", " "), f"{means[control]:.1f}%"
    how = "with no labels" if arms.labels[best] == "none" else f"with labels ({first_way})"
    sentence = f"Learning did not help: no strategy beat the frozen model's {what} of {before}"
    if gain > 0:
        sentence = (
            f"Learning {'helped' if gain > margin else 'did not clearly help'}: the best strategy, "
            f"{arms.strategy[best]} {how}, took {what} from {before} to {means[best]:.1f}% "
            f"({gain:+.1f} ± {margin:.1f} points)"
        )
    baselines = means[arms.strategy.isin(list(BASELINES))]
    if baselines.size and baselines.max() >= means[best]:
        name = BASELINES[arms.strategy[baselines.idxmax()]]
        sentence += f"; always answering {name} scores {baselines.max():.1f}%"
    return f"{sentence}."
