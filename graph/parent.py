"""The checkpoint of the graph that resumes one of ours as a subgraph.

That checkpoint stays the same through all of the subgraph's pauses, which LangGraph does not allow for in two ways.
It has no public means to reach it, so the keys here are its private ones, and tests hold them.
"""

from dataclasses import dataclass
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint

from macgraph.state.errors import InputError

_NO_ANSWER, _NO_TASK = [("__resume__", None)], "00000000-0000-0000-0000-000000000000"


@dataclass(frozen=True)
class Parent:
    saver: BaseCheckpointSaver[Any]
    thread_id: str
    checkpoint_id: str

    @classmethod
    def find(cls, config: RunnableConfig) -> Self | None:
        given = config.get("configurable", {})
        if given.get("__pregel_resuming") and (at := given.get("checkpoint_map", {}).get("")):
            return cls(given["__pregel_checkpointer"], given["thread_id"], at)
        return None

    @property
    def thread(self) -> RunnableConfig:
        return {"configurable": {"thread_id": self.thread_id, "checkpoint_ns": ""}}

    def check_is(self, latest: Checkpoint | None) -> None:
        """From a checkpoint that the parent has left, LangGraph would hand back the subgraph's old result."""
        if latest and latest["id"] > self.checkpoint_id:
            raise InputError(
                "The parent graph has moved on from this checkpoint, so the answer would be lost. Go back first, "
                "with `invoke(None, config)` on the subgraph's own checkpoint, or fork the run's folder."
            )

    @property
    def erasure(self) -> tuple[RunnableConfig, Any, str]:
        """The write that erases the parent's stored answer, which LangGraph would give to the next question too."""
        at = self.thread["configurable"] | {"checkpoint_id": self.checkpoint_id}
        return {"configurable": at}, _NO_ANSWER, _NO_TASK
