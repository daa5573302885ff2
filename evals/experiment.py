"""Upload labelled examples to LangSmith, and run a constitution on them as an experiment."""

import hashlib
import json
import uuid
from collections.abc import Sequence
from typing import Any

from langsmith import Client, schemas
from langsmith.evaluation import EvaluationResult
from langsmith.utils import LangSmithError, LangSmithNotFoundError

from macgraph import Constitution
from macgraph.documents.sources import Source
from macgraph.engine.engine import Engine
from macgraph.engine.evaluation import Evaluation
from macgraph.models.tracing import build_client
from macgraph.state.errors import InputError, MacgraphError, ModelError
from macgraph.state.example import ANSWER_FIELDS, Example, Json
from macgraph.tasks.protocol import Match, sum_counts

UPLOAD_BLOCK = 200


def run_experiment(constitution: Constitution, data: Source, dataset: str, with_text: bool) -> dict[str, Json]:
    """Evaluate as a LangSmith experiment, and add its name to the result. Without text, only positions go."""
    engine = constitution.engine
    evaluation = Evaluation(engine, data)
    examples = evaluation.examples
    client = build_client("full" if with_text else "masked")
    trial = _Experiment(engine, examples, with_text)
    try:
        results = client.evaluate(
            trial.annotate,
            data=_upload(client, dataset, examples, with_text),
            evaluators=[trial.example_score],
            summary_evaluators=[trial.corpus_score],
            experiment_prefix=dataset,
            max_concurrency=engine.gateway.width("annotator"),
        )
        client.flush()
    except LangSmithError as error:
        cause = str(error).splitlines()[0][:200]
        raise MacgraphError(f"LangSmith failed ({cause}); check LANGSMITH_API_KEY and LANGSMITH_ENDPOINT.") from None
    matches = {examples[position].id: trial.matches[position] for position in sorted(trial.matches)}
    figures = evaluation.summarise(matches, trial.failed, trial.answers, lists_misses=True)
    return figures | {"experiment": results.experiment_name}


def _upload(client: Client, name: str, examples: Sequence[Example], with_text: bool) -> uuid.UUID:
    """Upload the examples and return the data set's id. A partial upload is completed; other content is refused."""
    digest = hashlib.sha256(json.dumps([with_text, [example.record() for example in examples]]).encode()).hexdigest()
    description = f"Uploaded by macgraph; content {digest}"
    try:
        dataset = client.read_dataset(dataset_name=name)
    except LangSmithNotFoundError:
        dataset = client.create_dataset(name, description=description)
    if dataset.description != description:
        raise InputError(f'LangSmith has a data set "{name}" with other content; choose another name.')
    present = {(example.inputs or {}).get("position") for example in client.list_examples(dataset_id=dataset.id)}
    rows = [_build_row(n, example, with_text) for n, example in enumerate(examples) if n not in present]
    for start in range(0, len(rows), UPLOAD_BLOCK):
        client.create_examples(dataset_id=dataset.id, examples=rows[start : start + UPLOAD_BLOCK])
    return uuid.UUID(str(dataset.id))


def _build_row(position: int, example: Example, with_text: bool) -> dict[str, Json]:
    if not with_text:
        return {"inputs": {"position": position}}
    wanted = {name: value for name, value in example.record().items() if name in ANSWER_FIELDS.values()}
    for span in wanted.get("spans", ()):
        span["text"] = example.text[span["start"] : span["end"]]
    return {"inputs": {"position": position, "id": example.id, "text": example.text}, "reference_outputs": wanted}


class _Experiment:
    """The target and the evaluators. Texts and labels are looked up here, so LangSmith need not hold them."""

    def __init__(self, engine: Engine, examples: Sequence[Example], with_text: bool) -> None:
        self._engine, self._examples, self._with_text = engine, examples, with_text
        self._task = engine.task
        self.matches: dict[int, Match] = {}
        self.failed: dict[str, str] = {}
        self.answers: dict[str, Json] = {}

    def annotate(self, inputs: dict[str, Any]) -> dict[str, Json]:
        example = self._examples[inputs["position"]]
        try:
            [(answer, failure)] = self._engine.answer([example])
        except ModelError as error:
            answer, failure = None, str(error)
        if failure:
            self.failed[example.id] = failure
            raise ModelError(failure)
        self.matches[inputs["position"]] = self._task.match(example, answer)
        self.answers[example.id] = answer
        field = ANSWER_FIELDS[self._engine.stored.task]
        return {field: self._task.present(example.text, answer)} if self._with_text else {}

    def example_score(self, example: schemas.Example) -> dict[str, Json]:
        match = self.matches.get((example.inputs or {})["position"])
        if self._engine.settings.corpus_metric:  # it may have no value for one example
            match = None
        return {"key": self._task.metric, "score": round(self._task.score(match.counts), 1) if match else None}

    def corpus_score(self, runs: list[schemas.Run], examples: list[schemas.Example]) -> EvaluationResult:
        """The task's metric from summed counts, which is not the mean of the examples' scores."""
        score = round(self._task.score(sum_counts(self.matches.values())), 1) if self.matches else None
        return EvaluationResult(key=f"corpus {self._task.metric}", score=score)
