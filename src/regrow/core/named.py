"""Settings classes that a config picks by name: `{name: L2, strength: 1e-4}`, or just `L2`."""

import sys
from typing import Any, ClassVar

from pydantic import model_serializer

from regrow.core.settings import Settings


class Named(Settings):
    # Each kind, such as `Task`, declares its own: the subclasses by lower-case name, then by place.
    known: ClassVar[dict[str, dict[str, type["Named"]]]]
    source_file: ClassVar[str]

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if not hasattr(cls, "known") or "known" in vars(cls):
            return
        cls.source_file = (
            getattr(sys.modules.get(cls.__module__), "__file__", None) or cls.__module__
        )
        namesakes = cls.known.setdefault(cls.__name__.lower(), {})
        for other in namesakes.values():
            if other.is_built_in():
                raise ValueError(
                    f"{cls.place()} would hide the built-in {other.place()}: rename it"
                )
        namesakes[cls.place()] = cls  # Running a notebook's cell again defines the same class anew.

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("regrow.")

    @classmethod
    def place(cls) -> str:
        return f"{cls.__qualname__} of {cls.__module__ if cls.is_built_in() else cls.source_file}"

    @model_serializer(mode="wrap")
    def _with_name(self, serialise: Any) -> dict[str, Any]:
        return {"name": type(self).__name__, **serialise(self)}

    @classmethod
    def find(cls, name: Any) -> type["Named"]:
        """Any subclass that has been defined, a user's included, whatever the case."""
        namesakes = cls.known.get(str(name).lower())
        if not namesakes:
            names = (
                child.__name__
                for each in cls.known.values()
                for child in each.values()
                if not child.__abstractmethods__
            )
            raise ValueError(
                f"no {cls.__name__} has the name {name!r}; there are {', '.join(names)}"
            )
        if len(namesakes) > 1:
            raise ValueError(f"{' and '.join(namesakes)} have one name: rename one")
        (chosen,) = namesakes.values()
        return chosen

    @classmethod
    def parse(cls, value: Any) -> Any:
        if not isinstance(value, str | dict):
            return value
        fields = {"name": value} if isinstance(value, str) else dict(value)
        chosen = cls.find(fields.pop("name", None))
        if missing := chosen.__abstractmethods__:
            raise ValueError(f"{chosen.__name__} must define {' and '.join(sorted(missing))}")
        return chosen.model_validate(fields)
