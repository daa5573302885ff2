from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from macgraph.cli import data_options as d
from macgraph.cli import options as o


def learn(
    context: Context,
    data: o.Data,
    out: o.NewRun,
    val: Annotated[Path | None, Option(help="Examples to choose the best rules on. [split from DATA]")] = None,
    test: Annotated[Path | None, Option(help="Examples for the final score. [split from DATA, without --val]")] = None,
    task: Annotated[str | None, Option(help="What to learn. [from DATA]", metavar="spans|label|tools|text")] = None,
    describe: o.Describe = None,
    metric: o.Metric = None,
    corpus_metric: o.CorpusMetric = None,
    program: o.Program = None,
    preset: o.Preset = None,
    start_from: o.From = None,
    pin: Annotated[list[int] | None, Option(help="A rule of --from that no agent may change.", metavar="N")] = None,
    review: o.Review = None,
    no_model: Annotated[
        bool | None, Option("--no-model", help="Learn pattern rules alone: seconds, and no download.")
    ] = None,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    adapters: o.Adapters = None,
    agent_model: o.AgentModel = None,
    agent_base_url: o.AgentBaseUrl = None,
    agent_api_key_env: o.AgentApiKeyEnv = None,
    guidelines: o.Guidelines = None,
    shots: o.LearnShots = None,
    beta: o.Beta = None,
    epochs: o.Epochs = None,
    batch_size: o.BatchSize = None,
    max_rules: o.MaxRules = None,
    seed: o.Seed = None,
    prompt_files: o.Prompts = None,
    other_settings: o.Set = None,
    concurrency: o.Concurrency = None,
    timeout: o.Timeout = None,
    retries: o.Retries = None,
    reply_tokens: o.ReplyTokens = None,
    max_calls: o.MaxCalls = None,
    max_tokens: o.MaxTokens = None,
    max_seconds: o.MaxSeconds = None,
    data_format: d.Format = None,
    text_column: d.TextColumn = None,
    answer_column: d.AnswerColumn = None,
    encoding: d.Encoding = None,
    sheet: d.Sheet = None,
    annotator: d.Annotator = None,
    offsets: d.Offsets = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate the cost, and call no model.")] = False,
    checkpointer: o.Checkpointer = None,
    trace: o.TraceFlag = False,
    trace_text: o.TraceText = False,
) -> None:
    """Learn rules from labelled examples."""
    from macgraph import Run
    from macgraph.cli import terminal
    from macgraph.cli.watching import watch_run
    from macgraph.reports.results import render_estimate

    examples = d.build_data_file(data, context)
    val_file, test_file = (path and d.build_data_file(path, context) for path in (val, test))
    given: dict[str, Any] = o.read_settings(context)
    given |= {"val": val_file, "test": test_file, "start_from": start_from, "pin": pin or ()}
    if dry_run:
        terminal.out.print(render_estimate(Run.estimate(examples, **given)))
    else:
        watch_run(out, lambda: Run.create(examples, out=out, **o.read_run_options(context), **given))
