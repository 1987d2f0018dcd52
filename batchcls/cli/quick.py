"""Commands that do not validate what needs no validation.

Typer checks every value with pydantic, whose import takes a fifth of a small run. A string, or a
flag that was not given, cannot be wrong; anything else still goes to Typer.
"""

from functools import partial
from typing import Any, get_type_hints

from typer.core import TyperCommand, TyperGroup

TEXT_TYPES = (str, str | None, list[str] | None)


class QuickCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _quickened(super().get_params(ctx), get_type_hints(self.callback))


class QuickGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _quickened(super().get_params(ctx), {})


def _quickened(parameters: list[Any], types: dict[str, Any]) -> list[Any]:
    for parameter in parameters:
        is_text = types.get(parameter.name) in TEXT_TYPES
        parameter.process_value = partial(_process, parameter, is_text)
    return parameters


def _process(parameter: Any, is_text: bool, context: Any, value: Any) -> Any:
    is_absent = value is None or value == () or value is parameter.default
    if (is_text and not is_absent) or (is_absent and not parameter.required):
        return value
    return type(parameter).process_value(parameter, context, value)
