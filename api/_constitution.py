"""A constitution that is ready to use, as a LangChain Runnable."""

import asyncio
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor

from macgraph.documents.sources import Source
from macgraph.engine.analysing import add_known, analyse, read_texts
from macgraph.engine.engine import Engine, OnProgress
from macgraph.engine.loading import load_engine
from macgraph.engine.mentions.value_lists import read_values
from macgraph.engine.redacting import Treatment, redact
from macgraph.engine.vault.vault import Vault
from macgraph.models.objects import Objects
from macgraph.models.tracing import TraceMode
from macgraph.rules.corrections import Corrections
from macgraph.rules.files import RuleSource, read_rule_corrections, read_unverified
from macgraph.state.endpoints import Endpoint
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import fold
from macgraph.state.rules import number_rules
from macgraph.state.settings import ModelSettings
from macgraph.state.treatments import Styles
from macgraph.store.files import write_json
from macgraph.store.run_folder import RunFolder

if TYPE_CHECKING:  # redaction needs none of the readers of labels
    from macgraph.labels.dataset import Dataset

Text = str | Mapping[str, Any]


class RedactOptions(TypedDict, total=False):
    vault: Vault | None
    style: Styles | None
    never: Sequence[str]
    person: str


class Constitution(Runnable[Text, Any]):
    """Rules with the model that applies them. Get one from `macgraph.learn` or `macgraph.load`.

    `invoke(text)` returns the task's answer, such as [{"start", "end", "text"}, ...] or a label. It raises ModelError
    when the model gave none.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine  # for macgraph's own use; like every subpackage, it may change in any release
        self.summary: dict[str, Any] | None = None  # of the run, when this came from `learn`
        self._key = secrets.token_bytes(32)  # a copy on a worker gives the same pseudonyms

    @property
    def rules(self) -> list[str]:
        return [rule["text"] for rule in self.engine.stored.rules]

    @property
    def scores(self) -> dict[str, Any]:
        """What was measured on validation and test data when the rules were learned."""
        return dict(self.engine.scores)

    @property
    def unverified(self) -> dict[str, Any]:
        """The scores, sign-off and approvals that the file claims, and that could not be checked."""
        claims = self.engine.stored.unverified
        return claims.model_dump(exclude_defaults=True) if claims else {}

    def __repr__(self) -> str:
        return f"Constitution(rules={self.rules!r})"

    def __str__(self) -> str:
        return number_rules(self.engine.stored.rules)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the constitution, and beside it its private files: any concepts' weights, and any corrections."""
        if corrections := self.engine.corrections:
            corrections.save(Path(path).parent)
        if weights := self.engine.weights:
            weights.save(Path(path).parent)
        stored = self.engine.stored.model_copy(update={"weights": weights and weights.digest})
        write_json(Path(path), stored.with_digest().model_dump(mode="json"))  # loading has verified its claims

    def invoke(self, input: Text, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self.batch([input])[0]

    def batch(
        self, inputs: list[Text], config: Any = None, *, return_exceptions: bool = False, **kwargs: Any
    ) -> list[Any]:
        from macgraph.labels.texts import open_texts

        if not (inputs := _list_values(inputs)):
            return []
        examples = list(
            open_texts([item if isinstance(item, Mapping) else {"text": item} for item in inputs], "inputs")
        )
        results: list[Any] = []
        try:
            for example, (answer, failure) in zip(examples, self.engine.answer(examples), strict=True):
                error = ModelError(f"Text {example.id} got no answer: {failure}.") if failure else None
                if error and not return_exceptions:
                    raise error
                results.append(error or self.engine.task.present(example.text, answer))
        except ModelError:
            if not return_exceptions:
                raise
            # One by one, each text gets its own error. Replies that did arrive are on record.
            results += super().batch(inputs[len(results) :], return_exceptions=True)
        return results

    async def abatch(
        self, inputs: list[Text], config: Any = None, *, return_exceptions: bool = False, **kwargs: Any
    ) -> list[Any]:
        return await run_in_executor(None, self.batch, inputs, return_exceptions=return_exceptions)

    def redact(self, text: str, **options: Unpack[RedactOptions]) -> str:
        """The text with stand-ins. With a `vault`, they are numbered, and `vault.restore` puts the values back.

        `style` is one treatment, or one for each label. `never` lists values to leave in this call. The dates of one
        `person` all move alike.
        """
        return self.redact_batch([text], **options)[0]

    def redact_batch(
        self,
        texts: Iterable[str],
        *,
        vault: Vault | None = None,
        style: Styles | None = None,
        never: Sequence[str] = (),
        person: str = "",
    ) -> list[str]:
        """With a vault, the texts are one conversation. A data frame's missing value comes back as it is."""
        if isinstance(texts, str):
            raise InputError("redact_batch takes a list of texts; for one text, call redact.")
        given, treatment = _list_values(texts), self.choose_treatment(style, vault)
        spared = read_values([never] if isinstance(never, str) else never)
        engine = self.engine.spare(spared) if spared else self.engine
        documents = read_texts(["" if _is_missing(text) else text for text in given])
        found = analyse(engine, documents)
        if vault:
            found = add_known(engine, [document.text for document in documents], found, vault.list_labelled())
        redacted = [redact(*pair, treatment, fold(str(person))) for pair in zip(documents, found, strict=True)]
        for text, new in zip(given, redacted, strict=True):
            if vault and not _is_missing(text):
                vault.note_redacted(text, new)
        return [text if _is_missing(text) else new for text, new in zip(given, redacted, strict=True)]

    def choose_treatment(self, style: Styles | None, vault: Vault | None = None) -> Treatment:
        """For macgraph's own use."""
        return Treatment(self.engine, style, vault, self._key)

    async def aredact(self, text: str, **options: Unpack[RedactOptions]) -> str:
        return await asyncio.to_thread(self.redact, text, **options)

    async def aredact_batch(self, texts: Iterable[str], **options: Unpack[RedactOptions]) -> list[str]:
        return await asyncio.to_thread(self.redact_batch, texts, **options)

    def evaluate(
        self, examples: "Source | Dataset", *, on_progress: OnProgress | None = None, misses: bool = False
    ) -> dict[str, Any]:
        """Scores on labelled examples. Those that got no answer are listed under "failed" and not scored.

        With `misses`, each labelled span that is not wholly marked is listed too.
        """
        from macgraph.engine.evaluation import Evaluation

        return Evaluation(self.engine, examples).run(on_progress, misses)

    def close(self) -> None:
        """Close the connections and the cache. Using the constitution again opens them again."""
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _list_values(column: Iterable[Any]) -> list[Any]:
    """Python's own values, also from an Arrow array."""
    return [value.as_py() if hasattr(value, "as_py") else value for value in column]


def _is_missing(value: object) -> bool:
    """None, NaN, or the NA and NaT of pandas."""
    return (
        value is None or (isinstance(value, float) and value != value) or type(value).__name__ in ("NAType", "NaTType")
    )


def load(
    path: RuleSource,
    *,
    examples: Source | None = None,
    cache: str | os.PathLike[str] | None = None,
    trace: TraceMode = "off",
    **settings: Any,
) -> Constitution:
    """Open a constitution file, a run folder, or a list of rules or of those. No model is started until it is used.

    `settings` are those of docs/applying.md, such as `model`, `base_url` and `shots`. `examples` are the labelled
    examples to retrieve from, and `cache` is a file in which to keep replies.
    """
    return Constitution(load_engine(path, examples=examples, cache=cache, trace=trace, **settings))


def load_run_constitution(folder: RunFolder, objects: Objects) -> Constitution:
    settings = folder.manifest().settings
    calling = settings.model_dump(include={*ModelSettings.model_fields, "metric", "corpus_metric"})
    calling |= settings.endpoint("annotator").model_dump()
    if settings.program or any(calling[name] != getattr(settings, name) for name in Endpoint.model_fields):
        calling["adapters"] = None  # they were for the agents alone
    calling = {name: objects.get(value, value) for name, value in calling.items()}
    constitution = Constitution(load_engine(folder.path, **calling))
    constitution.summary = folder.summary()
    return constitution


def find_corrections(given: RuleSource | Constitution | None) -> Corrections | None:
    if isinstance(given, Constitution):
        return given.engine.corrections
    return (
        read_rule_corrections(given, read_unverified(given)) if isinstance(given, str | os.PathLike | Mapping) else None
    )


def as_rule_source(given: RuleSource | Constitution | None) -> RuleSource | None:
    if not isinstance(given, Constitution):
        return given
    stored = given.engine.stored  # corrections go separately, and no claim holds without them
    return (stored.without_claims() if stored.corrections else stored.with_digest()).model_dump(exclude={"corrections"})
