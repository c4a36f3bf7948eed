"""Settings classes that a config picks by name: `{name: L2, strength: 1e-4}`, or just `L2`."""

from collections.abc import Iterator
from typing import Any

from pydantic import model_serializer

from regrow.settings import Settings


class Named(Settings):
    @model_serializer(mode="wrap")
    def _with_name(self, serialise: Any) -> dict[str, Any]:
        return {"name": type(self).__name__, **serialise(self)}

    @classmethod
    def descendants(cls) -> Iterator[type["Named"]]:
        for child in cls.__subclasses__():
            yield child
            yield from child.descendants()

    @classmethod
    def parse(cls, value: Any) -> Any:
        """Finds any subclass that has been defined, a user's included, whatever the case."""
        if not isinstance(value, str | dict):
            return value
        fields = {"name": value} if isinstance(value, str) else dict(value)
        known = {child.__name__.lower(): child for child in cls.descendants()}
        name = fields.pop("name", None)
        if str(name).lower() not in known:
            names = ", ".join(child.__name__ for child in known.values())
            raise ValueError(f"no {cls.__name__} has the name {name!r}; there are {names}")
        chosen = known[name.lower()]
        if missing := chosen.__abstractmethods__:
            raise ValueError(f"{chosen.__name__} must define {' and '.join(sorted(missing))}")
        return chosen.model_validate(fields)
