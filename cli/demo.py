from pathlib import Path
from typing import Annotated

from typer import Context, Option

from macgraph.cli import options as o


def demo(
    context: Context,
    out: Annotated[Path | None, Option(help="A new folder for the run. [runs/demo]", metavar="RUN")] = None,
    review: o.Review = None,
    model: o.Model = None,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    seed: o.Seed = None,
) -> None:
    """Learn a hotel's privacy policy from a small bundled data set."""
    from macgraph._learning import start
    from macgraph.cli.terminal import say
    from macgraph.cli.watching import watching
    from macgraph.learning import demo as hotel
    from macgraph.learning.new_run import plan_run, unused_folder
    from macgraph.nodes.learn.prompts import with_prompts_written
    from macgraph.state.checking import checked
    from macgraph.state.settings import Settings
    from macgraph.store.run_folder import RunFolder

    settings = checked(Settings, hotel.SETTINGS | o.settings_from(context))
    plan = with_prompts_written(plan_run(settings, hotel.TRAIN, hotel.VAL, hotel.TEST, None))
    folder = RunFolder(out or unused_folder("demo"))
    say(hotel.INTRODUCTION + "\n")
    with watching(folder) as attendance:
        start(folder, plan, attendance, {})
