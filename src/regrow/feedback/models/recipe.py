"""How a network is seeded. Apart from `seeding`, so that reading the config imports no torch."""

from typing import Literal

from pydantic import Field

from regrow.core.settings import Settings

Device = Literal["cpu", "cuda"]


class Seeding(Settings):
    epochs: int = Field(200, ge=1, le=100_000)
    step: float = Field(1e-4, gt=0)
    momentum: float = Field(0.9, ge=0, lt=1)
    batch: int = Field(64, ge=1, le=65_536)
