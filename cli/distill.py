from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from macgraph.cli import data_options as d
from macgraph.cli import options as o
from macgraph.state.errors import InputError


@o.with_options(o.JUDGE_SERVER, d.FILE)
def distill(
    context: Context,
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Finished runs of the teacher.")],
    out: Annotated[Path, Option(help="A folder for the adapters; one that exists is continued.", metavar="DIR")],
    student: Annotated[str | None, Option(help="A hub repository or a folder. [SmolLM2-360M]", metavar="MODEL")] = None,
    test: Annotated[Path | None, Option(help="Warn if the traces share documents with these examples.")] = None,
    all_traces: Annotated[bool | None, Option("--all-traces", help="Learn from unsuccessful calls too.")] = None,
    top_up: Annotated[bool | None, Option(help="Ask the teacher again for a role with few traces. [on]")] = None,
    collect_only: Annotated[bool, Option("--collect-only", help="Write the chat JSONL, and train nothing.")] = False,
    epochs: o.Epochs = None,
    seed: o.Seed = None,
    other_settings: o.Set = None,
    compare: Annotated[bool, Option("--compare", help="Set each adapter against the base model.")] = False,
    model: Annotated[str | None, Option(help="The student's name on its server, or its GGUF file, to compare.")] = None,
    base_url: Annotated[str | None, Option(help="The student's server, to compare. [embedded]", metavar="URL")] = None,
    api_key_env: o.ApiKeyEnv = None,
    judge_model: Annotated[str | None, Option(help="The model that judges. [the teacher]")] = None,
    answer_column: d.AnswerColumn = None,
    as_json: o.AsJson = False,
) -> None:
    """Train a small model on the calls of finished runs (MAC+)."""
    from macgraph.cli import terminal
    from macgraph.distill.job import Distillation, check_extra, select_stages
    from macgraph.labels.dataset import read_dataset
    from macgraph.reports.distillation import render_distillation
    from macgraph.state.checking import validate_input
    from macgraph.state.distillation import Collecting, Training
    from macgraph.state.endpoints import Endpoint
    from macgraph.store.adapter_folder import AdapterFolder
    from macgraph.store.run_folder import RunFolder

    collecting, training = select_stages(o.collect_settings(context, Collecting.model_fields | Training.model_fields))
    served = validate_input(Endpoint, {"model": model, "base_url": base_url, "api_key_env": api_key_env})
    judge = validate_input(Endpoint, {name: context.params[f"judge_{name}"] for name in Endpoint.model_fields})
    if compare and collect_only:
        raise InputError("--compare needs adapters, so leave out either it or --collect-only.")
    if not compare and {served, judge} != {Endpoint()}:
        raise InputError("A model, a server and a judge are used only to compare; add --compare, or leave them out.")
    if not collect_only:
        check_extra()
    folder, judged_on = AdapterFolder(out), read_dataset(d.build_data_file(test, context)).examples if test else []
    job = Distillation(list(map(RunFolder, runs)), folder, collecting, training)
    judging = job.judge(judge) if compare else None
    with terminal.on_ctrl_c(), folder.creating():
        job.collect()
        for warning in folder.overlap_warnings(judged_on, "test"):
            terminal.say(f"Warning: {warning}", "yellow")
        if not collect_only:
            job.train()
        summary = job.summarise()
        if judging:
            summary = job.summarise(job.compare(served, judging))
    if as_json:
        terminal.print_json(summary)
    else:
        terminal.out.print(render_distillation(summary))
    chats = out / "data"
    terminal.say(f"The chats in {chats} hold private text, and adapters can memorise it: guard both as the data.")
    if not collect_only:
        terminal.say(f"To use the adapters, pass --adapters {out} to learn, apply or eval.")
