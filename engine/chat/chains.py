"""The models within a chain of LangChain's Runnables."""

from collections.abc import Callable, Iterator
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import RunnableLambda, RunnableSerializable


def find_models(part: Any, outer: tuple[int, ...] = ()) -> Iterator[BaseLanguageModel[Any]]:
    """Also those that a function in the chain refers to. `outer` has the ids of what the part is in."""
    if isinstance(part, BaseLanguageModel):
        yield part
    elif id(part) not in outer:  # a function may call itself
        inner = (
            part.deps
            if isinstance(part, RunnableLambda)
            else vars(part)
            if isinstance(part, RunnableSerializable)
            else part
        )
        for each in inner.values() if isinstance(inner, dict) else inner if isinstance(inner, list | tuple) else ():
            yield from find_models(each, (*outer, id(part)))


def replace_models(part: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with each model changed, but for those within a function."""
    if isinstance(part, BaseLanguageModel):
        return change(part)
    if isinstance(part, RunnableLambda) or not any(find_models(part)):
        return part
    if isinstance(part, dict):
        return {key: replace_models(each, change) for key, each in part.items()}
    if isinstance(part, list | tuple):
        return type(part)(replace_models(each, change) for each in part)
    return part.model_copy(update=replace_models(vars(part), change))
