"""A method with the options that a user gave it, as in `kernel[ridge=0.1]`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PydanticUserError, TypeAdapter, ValidationError

from ..errors import InputError, unknown
from ..hashing import seed_from
from .labels import join_label
from .method import Function, Method, resolve
from .task import Adapter, Task

SUPPLIED = ("rng", "device", "progress", "state", "jobs", "out")
"""Parameters that the harness fills, which are therefore no options."""

Option = tuple[Callable[..., Any], inspect.Parameter]

_NumberOrText = Annotated[int | float | str | None, Field(union_mode="left_to_right")]


@dataclass(frozen=True)
class Variant:
    """A method and its explicit options.

    `module` is the plugin that offers it, or empty for a caller's own function. `home` is the
    method's own task, where it is to answer another task's problems.
    """

    method: Method
    options: Mapping[str, Any] = field(default_factory=dict)
    module: str = ""
    shipped: bool = False
    home: Task | None = None

    @property
    def label(self) -> str:
        """Its name in tables. Parsing the label gives the same variant."""
        return join_label(self.method.name, self.options)

    def adapter(self, task: str) -> Adapter | None:
        return self.home.adapter(task) if self.home else None

    def seed_for(self, *case: str) -> int:
        """The same whatever the options, so that ablations are paired."""
        repeat = [str(self.options["seed"])] if "seed" in self.options else []
        return seed_from(*case, self.method.name, *repeat)


def keyword_parameters(
    functions: Sequence[Function], *, positional: bool = False
) -> dict[str, Option]:
    """Each keyword-only parameter, with the function that takes it. This imports them."""
    return {
        parameter.name: (function, parameter)
        for function in map(resolve, functions)
        for parameter in inspect.signature(function).parameters.values()
        if positional or parameter.kind is parameter.KEYWORD_ONLY
    }


def convert_options(
    name: str, functions: Sequence[Function], texts: Mapping[str, str]
) -> dict[str, Any]:
    """Convert each option's text by the annotation of the keyword-only parameter that takes it."""
    if not texts:
        return {}
    try:
        named = keyword_parameters(functions)
        draws = any("rng" in inspect.signature(resolve(f)).parameters for f in functions)
    except (Exception, SystemExit) as error:
        raise InputError(f"Method '{name}' failed to import: {error!r}") from error
    parameters = keyword_parameters([_repeat] if draws else []) | {
        key: option for key, option in named.items() if key not in SUPPLIED
    }
    options = {}
    for option, text in texts.items():
        if option not in parameters:
            raise unknown(f"option of {name},", option, parameters)
        try:
            options[option] = convert(text, *parameters[option])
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


def _repeat(*, seed: NonNegativeInt) -> None:
    """The option that the harness accepts for any function that names `rng`."""


def convert(text: str, function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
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
