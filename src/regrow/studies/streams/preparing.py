"""From the samples that were read to a seeded model, its seeding data and its stream."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from regrow.data.own_table import MISSING, categories

BEND, FURTHEST = 3, 10  # Deviations. Past the first, values are pressed together, in their order.


@dataclass
class Prepared:
    model: Any
    seeding_data: tuple[Any, np.ndarray] | None
    x: Any
    y: np.ndarray  # Places among the data's classes; -1 if unknown.
    delays: np.ndarray  # The table's own.
    names: np.ndarray  # What the model calls each of the data's classes.
    owed: tuple[Any, np.ndarray, np.ndarray]  # Seeding rows whose labels come later, and when.


def encoded(data: xr.Dataset, seeding_rows: int) -> np.ndarray:
    """Scaled and one-hot, by the seeding rows alone. No sentinel or outlier can swamp a model."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, RobustScaler

    numbers = pd.DataFrame(data.number.values).add_prefix("number ")
    texts = pd.DataFrame(data.text.values, dtype=str).apply(categories).add_prefix("text ")
    scale = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True),
        RobustScaler(quantile_range=(15, 85), unit_variance=True),
        FunctionTransformer(lambda z: (BEND * np.arcsinh(z / BEND)).clip(-FURTHEST, FURTHEST)),
    )
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    transformer = make_column_transformer((scale, list(numbers)), (one_hot, list(texts)))
    frame = pd.concat([numbers, texts], axis=1)
    return transformer.fit(frame[:seeding_rows]).transform(frame).astype(np.float32)


def as_read(data: xr.Dataset) -> pd.DataFrame:
    """As `pandas.read_csv` would give it, which is what a user's own model was trained on."""
    columns = {}
    for name, values in zip(data.number_column.values, data.number.values.T, strict=True):
        columns[name] = values if (values % 1).any() else values.astype(int)
    for name, values in zip(data.text_column.values, data.text.values.T, strict=True):
        text = pd.Series(values, dtype=str)
        is_flag = text.str.casefold().isin(["true", "false"]).all()
        is_gap = text.str.casefold().isin(MISSING - {"?", "-"}) | (text == "None")
        columns[name] = text.str.casefold() == "true" if is_flag else text.mask(is_gap)
    return pd.DataFrame(columns)[data.column.values]


def load_trained(path: Path, build: Any) -> Any:
    """`build` gives the module that a file of weights belongs to, or is None."""
    if path.suffix not in (".pt", ".pth"):
        import joblib

        return joblib.load(path)
    import torch

    saved = torch.load(path, "cpu", weights_only=False)
    if isinstance(saved, torch.nn.Module):
        return saved
    if not build:
        raise ValueError(f"{path} holds only weights: name the function that builds it, as model")
    (module := build()).load_state_dict(saved)
    return module


def names_for(model: Any, classes: np.ndarray) -> np.ndarray:
    """A module's outputs are the classes in the order of their names, or are their numbers."""
    names = pd.Series(classes, dtype=str)
    numbers, known = pd.to_numeric(names, errors="coerce"), getattr(model, "classes_", None)
    if known is None:
        return numbers.to_numpy() if names.str.isdigit().all() else np.arange(len(names))
    if isinstance(known[0], str):
        found = names.to_numpy(object)
    else:
        found = numbers.fillna(names.str.casefold().map({"false": 0, "true": 1})).to_numpy()
    if pd.isna(found).any() or not set(found) & set(known):
        raise ValueError(f"the model's classes are {known.tolist()}, and the data's {list(names)}")
    return found
