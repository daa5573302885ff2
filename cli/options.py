"""Options that several commands share, and the way from them to settings."""

import json
from collections.abc import Callable, Container, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from macgraph.state.errors import InputError

_WRITTEN_AS_JSON = ("labels", "output_schema")


def _option(help: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


Run = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Data = Annotated[Path, Argument(metavar="DATA", help="Labelled examples: a file or a folder.")]
Rules = Annotated[Path, Argument(metavar="CONSTITUTION", help="A constitution, a run's folder or a list of rules.")]
NewRun = Annotated[Path, _option("A new folder for the run.", metavar="RUN")]
AsJson = Annotated[bool, _option("Print JSON.", "--json")]

Model = Annotated[str | None, _option("A name on the server; else a GGUF file or hub repository. [SmolLM3-3B]")]
BaseUrl = Annotated[str | None, _option("An OpenAI-compatible server. [the embedded one]", metavar="URL")]
ApiKeyEnv = Annotated[str | None, _option("The variable that holds the server's key.", metavar="NAME")]
Adapters = Annotated[Path | None, _option("The folder of `macgraph distill`: an adapter for each role.", metavar="DIR")]
AgentModel = Annotated[str | None, _option("Another model for the agents that write rules.")]
AgentBaseUrl = Annotated[str | None, _option("Another server for the agents.", metavar="URL")]
AgentApiKeyEnv = Annotated[str | None, _option("The variable that holds that server's key.", metavar="NAME")]
Concurrency = Annotated[int | None, _option("Calls in flight at once. [8]")]
Timeout = Annotated[float | None, _option("Seconds for one call. [120; embedded 900]")]
Retries = Annotated[int | None, _option("Further attempts at a call that failed. [6]")]
ReplyTokens = Annotated[int | None, _option("A fixed limit on one reply, thinking included.")]
Seed = Annotated[int | None, _option("Fixes every random choice. [0]")]
TraceFlag = Annotated[bool, _option("Send traces to LangSmith, with all text masked.", "--trace")]
TraceText = Annotated[bool, _option("Send traces to LangSmith, documents included.", "--trace-text")]

Preset = Annotated[str | None, _option("`paper` is the MAC paper's Algorithm 1.", metavar="default|paper")]
From = Annotated[Path | None, _option("Start from these rules: JSON or a Markdown list.", "--from")]
Review = Annotated[bool | None, _option("Ask a person about each edit, and at the end.", "--review/--no-review")]
Beta = Annotated[float | None, _option("Score by F-beta; above 1, a miss costs more. [1]")]
Epochs = Annotated[int | None, _option("Passes over the training examples. [3]")]
BatchSize = Annotated[int | None, _option("Examples in a batch. [8]")]
MaxRules = Annotated[int | None, _option("The rule budget. [20]")]
MaxCalls = Annotated[int | None, _option("Hard limit on model calls.")]
MaxTokens = Annotated[int | None, _option("Hard limit on tokens.")]
MaxSeconds = Annotated[float | None, _option("Hard limit on time spent waiting for models.")]
Prompts = Annotated[list[str] | None, _option("Replace a role's prompt.", "--prompt", metavar="ROLE=FILE")]
Set = Annotated[list[str] | None, _option("Any other setting, such as tries=2.", "--set", metavar="NAME=VALUE")]
Checkpointer = Annotated[str | None, _option("Keep checkpoints in PostgreSQL.", metavar="URL")]

Task = Annotated[str | None, _option("What the rules are for. [from DATA]", metavar="spans|label|tools|text")]
Describe = Annotated[str | None, _option("The task in your own words, for the prompts.", metavar="TEXT")]
Metric = Annotated[str | None, _option("macro_f1, exact, or your function as file.py:name.", metavar="NAME")]
CorpusMetric = Annotated[str | None, _option("Your function of all examples and answers.", metavar="FILE.py:NAME")]
Program = Annotated[str | None, _option("Your function, Runnable or graph, as annotator.", metavar="FILE.py:NAME")]
Typed = Annotated[bool | None, _option("Give each span one of the training data's labels.", "--typed")]

TargetBaseUrl = Annotated[str | None, _option("Another server for a probe's target.", metavar="URL")]
TargetApiKeyEnv = Annotated[str | None, _option("The variable that holds that server's key.", metavar="NAME")]
JudgeBaseUrl = Annotated[str | None, _option("Another server for the judge.", metavar="URL")]
JudgeApiKeyEnv = Annotated[str | None, _option("The variable that holds that server's key.", metavar="NAME")]

Guidelines = Annotated[Path | None, _option("The annotators' written guidelines, as text.", metavar="FILE")]
Policy = Annotated[Path | None, _option("Draft rules from this text. DATA then needs no labels.", metavar="FILE")]
LearnShots = Annotated[int | None, _option("Ship with K retrieved examples, if that validates better.", metavar="K")]

Shots = Annotated[int | None, _option("Labelled passages to show with each text. [as learned]", metavar="K")]
Examples = Annotated[Path | None, _option("Labelled examples to retrieve from.", metavar="DATA")]
Retrieval = Annotated[str | None, _option("How to pick them. [similar]", metavar="similar|random")]
Embedder = Annotated[str | None, _option("A sentence-transformers model. [all-MiniLM-L6-v2]")]
Kinds = Annotated[str | None, _option("The kinds of rule to learn. [all]", metavar="pattern,concept,prose")]
MaxLeak = Annotated[float | None, _option("Aim to leave at most so much private text unmarked.", metavar="PERCENT")]
Encoder = Annotated[str | None, _option("The encoder for concepts: a repository or a folder. [distilroberta-base]")]
Quick = Annotated[bool | None, _option("Teach concepts in seconds, less well. [for small data]", "--quick/--no-quick")]
Port = Annotated[int, Option(help="0 takes any free one.", min=0, max=65535)]
Cache = Annotated[Path | None, _option("Keep replies in this file, and reuse them.")]
Always = Annotated[Path | None, _option("Values to mark whatever the rules say, one to a line.", metavar="FILE")]
Never = Annotated[Path | None, _option("Values to leave whatever the rules say, one to a line.", metavar="FILE")]

# Groups that commands take whole.
CONCEPTS = {"kinds": Kinds, "max_leak": MaxLeak, "encoder": Encoder, "quick": Quick}
MODEL = {"model": Model, "base_url": BaseUrl, "api_key_env": ApiKeyEnv}
CALLS = {"concurrency": Concurrency, "timeout": Timeout, "retries": Retries, "reply_tokens": ReplyTokens}
BUDGETS = {"max_calls": MaxCalls, "max_tokens": MaxTokens, "max_seconds": MaxSeconds}
TRACING = {"trace": TraceFlag, "trace_text": TraceText}
RUNNING = TRACING | {"checkpointer": Checkpointer}
LEARNING = {"describe": Describe, "preset": Preset, "review": Review, "adapters": Adapters, "agent_model": AgentModel}
LEARNING |= {"guidelines": Guidelines, "shots": LearnShots, "epochs": Epochs, "max_rules": MaxRules}
AGENT_SERVER = {"agent_base_url": AgentBaseUrl, "agent_api_key_env": AgentApiKeyEnv}
TARGET_SERVER = {"target_base_url": TargetBaseUrl, "target_api_key_env": TargetApiKeyEnv}
JUDGE_SERVER = {"judge_base_url": JudgeBaseUrl, "judge_api_key_env": JudgeApiKeyEnv}
RETRIEVAL = {"shots": Shots, "retrieval": Retrieval, "embedder": Embedder, "encoder": Encoder}
LISTS = {"always": Always, "never": Never}
OTHERS = {"prompt_files": Prompts, "other_settings": Set, "seed": Seed}
SCORING = {"beta": Beta, "metric": Metric, "corpus_metric": CorpusMetric, "program": Program}


def with_options(*groups: Mapping[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these groups of options too, after its own. It reads them through its context."""
    options = {name: kind for group in groups for name, kind in group.items()}

    def extend(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def extended(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in options})

        own = signature(command)
        added = [Parameter(n, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for n, kind in options.items()]
        vars(extended)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
        extended.__annotations__ = command.__annotations__ | options
        return extended

    return extend


def read_settings(context: Context, but: str = "") -> dict[str, Any]:
    """The options that were given and that name a setting."""
    from macgraph.models.own_code import make_absolute
    from macgraph.probing.settings import ProbeSettings
    from macgraph.state.settings import CODE, ApplySettings, Settings
    from macgraph.store.files import read_text

    known = {"kinds", *Settings.model_fields, *ApplySettings.model_fields, *ProbeSettings.model_fields}
    settings = collect_settings(context, known - {"cache", "trace", but})  # each command passes those itself
    for pair in context.params.get("prompt_files") or ():
        role, file = _split_pair(pair, "--prompt", "ROLE=FILE")
        settings.setdefault("prompts", {})[role] = read_text(Path(file))
    code = {name: make_absolute(str(settings[name])) for name in (*CODE, "rater") if name in settings}
    return settings | code


def collect_settings(context: Context, known: Container[str]) -> dict[str, Any]:
    """The given options whose names are `known`, and every --set pair."""
    given = context.params
    settings = {name: value for name, value in given.items() if name in known and value is not None}
    for pair in given.get("other_settings") or ():
        name, value = _split_pair(pair, "--set", "NAME=VALUE")
        *groups, last = name.replace("-", "_").split(".")
        place = settings
        for group in groups:
            if not isinstance(place := place.setdefault(group, {}), dict):
                raise InputError(f'--set {pair}: "{group}" has no parts; set it as a whole.')
        place[last] = _parse_json(value, last) if last in _WRITTEN_AS_JSON else value
    return settings


def read_trace_mode(context: Context) -> Any:
    return "full" if context.params["trace_text"] else "masked" if context.params["trace"] else "off"


def read_run_options(context: Context) -> dict[str, Any]:
    return {"trace": read_trace_mode(context), "checkpointer": context.params["checkpointer"]}


def _parse_json(value: str, name: str) -> Any:
    try:
        return json.loads(value)
    except ValueError as problem:
        raise InputError(f"--set {name} takes JSON ({problem}); put it in single quotes.") from None


def _split_pair(pair: str, option: str, form: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f'{option} takes {form}, not "{pair}".')
    return name, value
