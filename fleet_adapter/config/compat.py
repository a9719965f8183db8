"""All that differs between pydantic 1 and 2."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import pydantic

if TYPE_CHECKING or not str(pydantic.VERSION).startswith("1."):
    UNKNOWN_KEY = "extra_forbidden"  # The type of that error.
    GIVEN_FIELDS = "model_fields_set"  # The attribute that names the fields that are no defaults.

    class StrictModel(pydantic.BaseModel):
        """A frozen model that refuses unknown keys, and passes each value to `prepare` first."""

        model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

        @classmethod
        def prepare(cls, field: str, value: Any) -> Any:
            raise NotImplementedError

        @pydantic.field_validator("*", mode="before")
        @classmethod
        def _prepare(cls, value: Any, info: Any) -> Any:
            return cls.prepare(info.field_name, value)

    def field(default: Any, description: str, limits: Any, extra: dict[str, Any]) -> Any:
        return pydantic.Field(default, description=description, json_schema_extra=extra, **limits)

    def field_facts(model: type[StrictModel]) -> dict[str, tuple[Any, Any, Any]]:
        """Give each field's default, description and additions to the schema."""
        fields = model.model_fields.items()
        return {name: (of.default, of.description, of.json_schema_extra) for name, of in fields}

    def json_schema(model: type[StrictModel]) -> dict[str, Any]:
        schema = model.model_json_schema(ref_template="#/definitions/{model}")
        schema["definitions"] = schema.pop("$defs", {})
        return schema

    def _text_type(check: Callable[[Any], str], schema: dict[str, Any]) -> Any:
        return Annotated[str, pydantic.BeforeValidator(check), pydantic.WithJsonSchema(schema)]

else:
    UNKNOWN_KEY = "value_error.extra"
    GIVEN_FIELDS = "__fields_set__"

    class StrictModel(pydantic.BaseModel):
        class Config:
            extra = "forbid"
            allow_mutation = False

        @pydantic.validator("*", pre=True)
        def _prepare(cls, value, field):
            return cls.prepare(field.name, value)

    def field(default, description, limits, extra):
        return pydantic.Field(default, description=description, **limits, **extra)

    def field_facts(model):
        fields = ((name, of.field_info) for name, of in model.__fields__.items())
        return {name: (of.default, of.description, of.extra) for name, of in fields}

    def json_schema(model):
        return model.schema()

    def _text_type(check, schema):
        hooks = {
            "__get_validators__": lambda: [check],
            "__modify_schema__": lambda of: of.update(schema),
        }
        return type("Text", (str,), hooks)


class Checked:
    """`Checked[str, check, schema]` is a text that `check` cleans, or refuses with ValueError."""

    def __class_getitem__(cls, arguments: Any) -> Any:
        _, check, schema = arguments
        return _text_type(check, {"type": "string", **schema})
