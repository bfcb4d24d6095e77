"""A method with the options that a user gave it, as in `kernel[ridge=0.1]`."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError

from ..errors import InputError, unknown
from .method import Function, Method, resolve

SUPPLIED = ("rng", "device", "progress", "state", "jobs", "out")
"""Parameters that the harness fills, which are therefore no options."""

_NumberOrText = Annotated[int | float | str | None, Field(union_mode="left_to_right")]


@dataclass(frozen=True)
class Variant:
    """A method and its explicit options."""

    method: Method
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Its name in tables. Parsing the label gives the same variant."""
        options = ",".join(f"{name}={value}" for name, value in sorted(self.options.items()))
        return f"{self.method.name}[{options}]" if options else self.method.name


def split_outside_brackets(text: str) -> list[str]:
    parts = re.split(r",(?![^\[]*\])", text)
    return [part.strip() for part in parts if part.strip()]


def split_label(label: str) -> tuple[str, dict[str, str]]:
    """The method's name, and the text of each option."""
    match = re.fullmatch(r"\s*([^\[\]]+?)\s*(?:\[(.*)\])?\s*", label)
    pairs = [
        pair.partition("=") for pair in ((match and match[2]) or "").split(",") if pair.strip()
    ]
    if not match or not all(equals for _, equals, _ in pairs):
        raise InputError(f"Cannot read the method '{label}'. Write it as name[option=value,...].")
    options = {name.strip(): value.strip() for name, _, value in pairs}
    if len(options) < len(pairs):
        raise InputError(f"'{label}' sets an option twice.")
    return match[1], options


def convert_options(
    name: str, functions: Sequence[Function], texts: Mapping[str, str]
) -> dict[str, Any]:
    """Convert each option's text by the annotation of the keyword-only parameter that takes it."""
    if not texts:
        return {}
    try:
        parameters = {
            parameter.name: (function, parameter)
            for function in map(resolve, functions)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is parameter.KEYWORD_ONLY and parameter.name not in SUPPLIED
        }
    except (Exception, SystemExit) as error:
        raise InputError(f"Method '{name}' failed to import: {error!r}") from error
    options = {}
    for option, text in texts.items():
        if option not in parameters:
            raise unknown(f"option of {name},", option, parameters)
        try:
            options[option] = _convert(text, *parameters[option])
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise InputError(f"Option {option}={text} of {name}: {problem}.") from error
        except (PydanticUserError, NameError) as error:
            raise InputError(
                f"Option {option} of {name} has no type that text can give."
            ) from error
        if isinstance(options[option], Path) and not options[option].exists():
            raise InputError(f"Option {option} of {name}: there is no file '{text}'.")
    return options


def _convert(text: str, function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    annotation = parameter.annotation
    if isinstance(annotation, str):
        # Only this annotation: the others may name types imported for type checkers alone.
        annotation = eval(annotation, getattr(function, "__globals__", {}))
    elif annotation is parameter.empty:
        is_typed = isinstance(parameter.default, bool | str | Path)
        annotation = type(parameter.default) if is_typed else _NumberOrText
    return TypeAdapter(annotation).validate_python(None if text == "None" else text)


def call(function: Function, *arguments: Any, **offered: Any) -> Any:
    """Call a function with those of the offered keywords that it names."""
    function = resolve(function)
    named = inspect.signature(function).parameters
    return function(*arguments, **{key: value for key, value in offered.items() if key in named})
