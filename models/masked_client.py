"""A LangSmith client that sends only what is listed here. A list of what to hide would miss what a library adds."""

from collections.abc import Mapping
from typing import Any

from langsmith import Client, schemas

_FIELDS = {
    *("id", "name", "run_type", "start_time", "end_time", "status"),
    *("trace_id", "parent_run_id", "dotted_order", "reference_example_id"),
    *("project_name", "session_name", "session_id", "address"),
    *("api_url", "api_key", "_replica_auths"),  # where the run goes, and no part of it
}
_METADATA = {
    *("role", "batch", "rule_id", "verdict", "thread_id", "langgraph_node", "langgraph_step"),
    *("ls_provider", "ls_model_name", "ls_model_type", "usage_metadata"),
    *("__ls_runner", "dataset_version", "num_repetitions"),  # of an experiment
}


class MaskedClient(Client):
    """Sends only allowlisted fields. LangSmith's own masking passes a call's parameters, which can quote text."""

    def __init__(self, **options: Any) -> None:
        # The client adds metadata from the environment after a run has been masked, unless it omits runtime info.
        super().__init__(hide_inputs=True, hide_outputs=True, omit_traced_runtime_info=True, **options)

    def create_run(self, name: str, inputs: dict[str, Any], run_type: Any, **run: Any) -> None:
        super().create_run(name, {}, run_type, **_mask_run(run))

    def update_run(self, run_id: Any, **run: Any) -> None:
        super().update_run(run_id, **_mask_run(run))

    def create_project(self, project_name: str, **project: Any) -> schemas.TracerSession:
        project["metadata"] = _filter_metadata(project.get("metadata"))
        return super().create_project(project_name, **project)

    def update_project(self, project_id: Any, **project: Any) -> schemas.TracerSession:
        project["metadata"] = _filter_metadata(project.get("metadata"))
        return super().update_project(project_id, **project)


def _mask_run(run: dict[str, Any]) -> dict[str, Any]:
    masked = {field: run[field] for field in run.keys() & _FIELDS}
    masked["extra"] = {"metadata": _filter_metadata((run.get("extra") or {}).get("metadata"))}
    # An error may quote a document, and an interrupt's payload travels as one.
    return masked | ({"error": "[masked]"} if run.get("error") else {})


def _filter_metadata(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (metadata or {}).items() if key in _METADATA}
