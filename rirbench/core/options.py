"""A method's options, as in `kernel[ridge=0.1]`: converting, comparing and passing them."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PydanticUserError, TypeAdapter, ValidationError

from ..errors import InputError, unknown
from ..hashing import seed_from
from .labels import SHIPPED_MARK, grid_of, join_label, split_label
from .method import Function, Method, resolve
from .task import Adapter, Task

SUPPLIED = ("rng", "device", "progress", "state", "jobs", "out")
"""The parameters that the harness supplies, which are therefore not options."""

Option = tuple[Callable[..., Any], inspect.Parameter]
"""A parameter, with the function that takes it."""

_FIRST_THAT_FITS = Field(union_mode="left_to_right")
_NumberOrText = Annotated[int | float | str | None, _FIRST_THAT_FITS]
# NaN stays text, because as a number it would not equal itself.
_Comparable = Annotated[Literal["nan"] | float | bool | PurePath, _FIRST_THAT_FITS]


@dataclass(frozen=True)
class Variant:
    """A method with the options that a user gave it.

    `module` is the plugin that offers the method, and is empty for a caller's own function. `home`
    is the method's own task, and is set only where it is to answer another task's problems.
    """

    method: Method
    options: Mapping[str, Any] = field(default_factory=dict)
    module: str = ""
    shipped: bool = False
    home: Task | None = None

    @property
    def label(self) -> str:
        """The variant's name in tables. Parsing the label gives the same variant."""
        return join_label(self.method.name, self.options)

    def adapter(self, task: str) -> Adapter | None:
        return self.home.adapter(task) if self.home else None

    def seed_for(self, *case: str) -> int:
        """Return a case's seed. No option but `seed` changes it, so ablations are paired."""
        repeat = [str(self.options["seed"])] if "seed" in self.options else []
        return seed_from(*case, self.method.name, *repeat)


def keyword_parameters(
    functions: Sequence[Function], *, positional: bool = False
) -> dict[str, Option]:
    """Return the functions' keyword-only parameters by name, or with `positional` all of them.

    This imports the functions.
    """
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
            options[option] = convert(text, parameters[option], f"Option {option}={text} of {name}")
        except (PydanticUserError, NameError) as error:
            raise InputError(
                f"Option {option} of {name} has no type that text can give."
            ) from error
        if isinstance(options[option], Path) and not options[option].exists():
            raise InputError(f"Option {option} of {name}: there is no file '{text}'.")
    return options


def _repeat(*, seed: NonNegativeInt) -> None:
    """Declare the option `seed`, which the harness accepts for any function that takes `rng`."""


def convert(text: str, option: Option, subject: str) -> Any:
    """Convert text by the option's annotation. `subject` begins the message if that fails."""
    function, parameter = option
    annotation = parameter.annotation
    if isinstance(annotation, str):
        # The other annotations are not evaluated, as they may name types for type checkers alone.
        annotation = eval(annotation, getattr(function, "__globals__", {}))
    elif annotation is parameter.empty:
        is_typed = isinstance(parameter.default, bool | str | Path)
        annotation = type(parameter.default) if is_typed else _NumberOrText
    try:
        return TypeAdapter(annotation).validate_python(None if text == "None" else text)
    except ValidationError as error:
        raise InputError(f"{subject}: {error.errors()[0]['msg']}.") from error


def labels_like(label: str, labels: Iterable[str]) -> list[str]:
    """Return the `labels` that a label or a grid names, however its options are spelled or ordered.

    The methods need not be loaded.
    """
    if label in (labels := list(dict.fromkeys(labels))) and "|" in label:
        return [label]
    name, texts = split_label(label)
    mark = SHIPPED_MARK if label.endswith(SHIPPED_MARK) else ""
    wanted = [_meaning(join_label(name, each) + mark) for each in grid_of(texts)]
    return [other for meaning in wanted for other in labels if _meaning(other) == meaning]


@cache
def _meaning(label: str) -> object:
    """Return a value that is equal for all spellings of a label, such as 0.1 and .10."""
    name, texts = split_label(label)
    parse = TypeAdapter[object](_Comparable).validate_python
    values = {option: parse(text.lower()) for option, text in texts.items()}
    return name, values, label.endswith(SHIPPED_MARK)


def call(function: Function, *arguments: Any, **offered: Any) -> Any:
    """Call a function with those of the offered keywords that it names."""
    function = resolve(function)
    named = inspect.signature(function).parameters
    return function(*arguments, **{key: value for key, value in offered.items() if key in named})
