from typing import Annotated

from typer import Context, Option

from macgraph.cli import options as o


def fork(
    context: Context,
    run: o.Run,
    out: o.NewRun,
    step: Annotated[int | None, Option(help="The step to branch after; `history` lists them. [the last]")] = None,
    start_from: o.From = None,
    preset: o.Preset = None,
    review: o.Review = None,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    adapters: o.Adapters = None,
    agent_model: o.AgentModel = None,
    guidelines: o.Guidelines = None,
    shots: o.LearnShots = None,
    beta: o.Beta = None,
    describe: o.Describe = None,
    metric: o.Metric = None,
    corpus_metric: o.CorpusMetric = None,
    program: o.Program = None,
    epochs: o.Epochs = None,
    max_rules: o.MaxRules = None,
    seed: o.Seed = None,
    prompt_files: o.Prompts = None,
    other_settings: o.Set = None,
    max_calls: o.MaxCalls = None,
    max_tokens: o.MaxTokens = None,
    max_seconds: o.MaxSeconds = None,
    checkpointer: o.Checkpointer = None,
    trace: o.TraceFlag = False,
    trace_text: o.TraceText = False,
) -> None:
    """Start a new run from a past step, with other rules or settings."""
    from macgraph import Run
    from macgraph.cli.watching import watch_run

    parent, changes = Run(run, **o.read_run_options(context)), o.read_settings(context)
    watch_run(out, lambda: parent.fork(out=out, step=step, start_from=start_from, **changes))
