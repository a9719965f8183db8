"""All that differs between pydantic 1 and 2."""

from typing import TYPE_CHECKING, Any

import pydantic

if TYPE_CHECKING or not str(pydantic.VERSION).startswith("1."):
    UNKNOWN_KEY = "extra_forbidden"  # The type of that error.
    GIVEN_FIELDS = "model_fields_set"  # The attribute that names the fields that are no defaults.

    class StrictModel(pydantic.BaseModel):
        """A frozen model that refuses unknown keys, and passes each value through `check` first."""

        model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

        @classmethod
        def check(cls, field: str, value: Any) -> Any:
            raise NotImplementedError

        @pydantic.field_validator("*", mode="before")
        @classmethod
        def _check(cls, value: Any, info: Any) -> Any:
            return cls.check(info.field_name, value)

else:
    UNKNOWN_KEY = "value_error.extra"
    GIVEN_FIELDS = "__fields_set__"

    class StrictModel(pydantic.BaseModel):
        class Config:
            extra = "forbid"
            allow_mutation = False

        @pydantic.validator("*", pre=True)
        def _check(cls, value: Any, field: Any) -> Any:
            return cls.check(field.name, value)
