"""All that differs between pydantic 1 and 2."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pydantic

if TYPE_CHECKING or not str(pydantic.VERSION).startswith("1."):

    class StrictModel(pydantic.BaseModel):
        """A model that refuses unknown keys and passes each value through `check` first."""

        model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

        @classmethod
        def check(cls, field: str, value: Any) -> Any:
            raise NotImplementedError

        @pydantic.field_validator("*", mode="before")
        @classmethod
        def _check(cls, value: Any, info: Any) -> Any:
            return cls.check(info.field_name, value)

    def raised(error: Mapping[str, Any]) -> dict[str, Any]:
        """Return the attributes of the exception behind one entry of `errors()`."""
        return dict(vars(error["ctx"]["error"]))

else:

    class StrictModel(pydantic.BaseModel):
        class Config:
            extra = "forbid"
            allow_mutation = False

        @pydantic.validator("*", pre=True)
        def _check(cls, value: Any, field: Any) -> Any:
            return cls.check(field.name, value)

    def raised(error: Mapping[str, Any]) -> dict[str, Any]:
        return error["ctx"]


def is_unknown_key(error: Mapping[str, Any]) -> bool:
    return error["type"] in ("extra_forbidden", "value_error.extra")
