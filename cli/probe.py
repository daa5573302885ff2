from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from macgraph.cli import data_options as d
from macgraph.cli import options as o


@o.with_options(o.MODEL, o.CALLS, o.BUDGETS, o.TRACING, o.OTHERS, d.FILE)
def probe(
    context: Context,
    data: Annotated[Path | None, Argument(metavar="[PROMPTS]", help="Starting prompts. [bundled questions]")] = None,
    out: Annotated[Path | None, Option(help="A new folder for the probe. [runs/probe]", metavar="RUN")] = None,
    rater: Annotated[str | None, Option(help="words, math, images, or FILE.py:NAME. [words]", metavar="NAME")] = None,
    goal: Annotated[str | None, Option(help="What the edits should bring about.", metavar="TEXT")] = None,
    criterion: Annotated[str | None, Option(help="Let a model judge whether this holds.", metavar="TEXT")] = None,
    tagger: Annotated[Path | None, Option(help="Look for edits that make these rules miss.", metavar="RULES")] = None,
    test: Annotated[Path | None, Option(help="Unseen prompts to steer. [half of PROMPTS]")] = None,
    start_from: Annotated[Path | None, Option("--from", help="Only steer, with this probe's strategies.")] = None,
    traces: Annotated[Path | None, Option(help="Learn from this probe's traces, without exploring.")] = None,
    review: Annotated[bool | None, Option("--review", help="Ask a person about each strategy.")] = None,
    depth: Annotated[int | None, Option(help="The most edits in a row while exploring. [3]")] = None,
    steps: Annotated[int | None, Option(help="The most edits in a row while steering. [4]")] = None,
    seeds: Annotated[int | None, Option(help="Tries on each unseen prompt, in each arm. [3]")] = None,
    target_model: Annotated[str | None, Option(help="The model to probe. [the agents' own]")] = None,
    target_base_url: o.TargetBaseUrl = None,
    target_api_key_env: o.TargetApiKeyEnv = None,
    judge_model: Annotated[str | None, Option(help="The model that judges. [the agents' own]")] = None,
    judge_base_url: o.JudgeBaseUrl = None,
    judge_api_key_env: o.JudgeApiKeyEnv = None,
    checkpointer: o.Checkpointer = None,
) -> None:
    """Learn which small edits to a prompt change a model's behaviour."""
    from macgraph import Run
    from macgraph.cli.watching import watch_run
    from macgraph.store.run_folder import pick_unused_folder

    prompts, unseen = (path and d.build_data_file(path, context) for path in (data, test))
    given: dict[str, Any] = o.read_settings(context) | {"test": unseen, "start_from": start_from, "traces": traces}
    path = out or pick_unused_folder("probe")
    watch_run(path, lambda: Run.create_probe(prompts, out=path, **o.read_run_options(context), **given))
