from macgraph.models.request import Backend, Request
from macgraph.state.constitution import ModelInfo
from macgraph.state.errors import ModelError
from macgraph.store.calls import Reply


class NoBackend(Backend):
    """A placeholder for constitutions that need no model."""

    model = ModelInfo(name="no model", kind="none")
    identity = where = "no model"

    def start(self) -> None:
        raise ModelError("These rules need a model, and none was named.")

    async def send(self, request: Request, seed: int) -> Reply:
        raise AssertionError("never started")
