"""Turning what a user gave into a model, or into an error that names the cause."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from macgraph.state.errors import InputError

M = TypeVar("M", bound=BaseModel)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validate_input(kind: type[M], values: Mapping[str, Any], what: str = "Setting") -> M:
    """Build a model from what a user gave, or say in one sentence what is wrong with it."""
    try:
        return kind.model_validate(dict(values))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"] if part != "[key]")
        unknown = first["type"] == "extra_forbidden"
        problem = "there is nothing by that name" if unknown else first["msg"].removeprefix("Value error, ")
        subject = f'{what} "{where}"' if where else what
        raise InputError(f"{subject} is not valid: {problem[0].lower()}{problem[1:]}.") from None
