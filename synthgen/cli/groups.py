"""Options that several commands share.

A group is a function whose parameters are options. A command asks for its result with one keyword-only parameter:

    Options = Annotated[ReadOptions, Group(read_options)]

    def inspect(inputs: Inputs, *, options: Options) -> None: ...
"""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    build: Callable[..., Any]

    @property
    def options(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.build).parameters.values())


def with_groups(
    command: Callable[..., None], around: Callable[[dict[str, Any]], AbstractContextManager[Any]] = nullcontext
) -> Callable[..., None]:
    """The command as typer should see it, with each group's options in the group's place.

    `around` is given the arguments, and encloses the run.
    """
    groups, options = {}, []
    for name, parameter in inspect.signature(command).parameters.items():
        match getattr(parameter.annotation, "__metadata__", ()):
            case [Group() as group]:
                groups[name] = group
                options += group.options
            case _:
                options.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        with around(given):
            built = {
                name: group.build(**{option.name: given.pop(option.name) for option in group.options})
                for name, group in groups.items()
            }
            command(**given, **built)

    run.__annotations__ = {option.name: option.annotation for option in options}
    run.__dict__["__signature__"] = inspect.Signature([option.replace(kind=option.KEYWORD_ONLY) for option in options])
    return run
