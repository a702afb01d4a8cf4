"""The base class of configs, parameters, maps and schemas, whether set in Python or in YAML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from ruamel.yaml import YAML, YAMLError

MAX_BYTES = 100_000


class Settings(BaseModel):
    """Validated, immutable data in which an unknown field name is an error.

    A `list` holds choices, such as methods to try, so none may repeat. A `tuple` may repeat items.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read and validate the YAML file at `path`.

        Raises:
            ValueError: If it is invalid or exceeds MAX_BYTES. The message names the file and field.
        """
        path = Path(path)
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path}: larger than the limit of {MAX_BYTES} bytes")
        return validate_data(cls, load_yaml(path), source=str(path))

    @field_validator("*")
    @classmethod
    def _reject_duplicates(cls, value: Any, info: ValidationInfo) -> Any:
        for item in _find_duplicates(cls.model_fields[str(info.field_name)].annotation, value):
            raise ValueError(f"{item!r} is listed twice")
        return value


def load_yaml(path: Path) -> Any:
    """Parse `path` as YAML 1.2, where 1e-3 is a number. Raise ValueError if it is malformed."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except YAMLError as error:
        raise ValueError(f"{path}: {error}") from None


def validate_data[Model: BaseModel](schema: type[Model], data: object, source: str) -> Model:
    """Return `data` as a `schema`, or raise ValueError naming `source` and each invalid field."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        messages = (_format_error(detail["loc"], detail["msg"]) for detail in error.errors())
        raise ValueError(f"{source}: {'; '.join(messages)}") from None


def _format_error(location: tuple[int | str, ...], message: str) -> str:
    parts = [f"item {part + 1}" if isinstance(part, int) else part for part in location]
    return ": ".join([*parts, message.removeprefix("Value error, ")])


def _find_duplicates(annotation: Any, value: Any) -> Iterator[object]:
    if get_origin(annotation) is list:
        yield from (item for index, item in enumerate(value) if item in value[:index])
    elif get_origin(annotation) is dict:
        for item in value.values():
            yield from _find_duplicates(get_args(annotation)[1], item)
