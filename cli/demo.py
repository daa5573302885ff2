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
    from itertools import count

    from macgraph._learning import start
    from macgraph.cli.terminal import say
    from macgraph.cli.watching import watching
    from macgraph.nodes.prompts import with_prompts
    from macgraph.runtime import demo as hotel
    from macgraph.runtime.new_run import plan_run
    from macgraph.state.settings import Settings, checked
    from macgraph.store.run_folder import RunFolder

    settings = with_prompts(checked(Settings, hotel.SETTINGS | o.settings_from(context)))
    names = (Path("runs", "demo" if number == 1 else f"demo-{number}") for number in count(1))
    folder = RunFolder(out or next(name for name in names if not name.exists()))
    say(hotel.INTRODUCTION + "\n")
    with watching(folder) as attendance:
        start(folder, plan_run(settings, hotel.TRAIN, hotel.VAL, hotel.TEST, None), attendance, {})
