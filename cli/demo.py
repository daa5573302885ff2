from pathlib import Path
from typing import Annotated

from typer import Context, Option

from macgraph.cli import options as o


@o.with_options(o.MODEL)
def demo(
    context: Context,
    out: Annotated[Path | None, Option(help="A new folder for the run. [runs/demo]", metavar="RUN")] = None,
    review: o.Review = None,
    seed: o.Seed = None,
) -> None:
    """Learn a hotel's privacy policy from a small bundled data set."""
    from macgraph import Run
    from macgraph.cli.terminal import say
    from macgraph.cli.watching import watch_run
    from macgraph.learning import demo as hotel
    from macgraph.store.run_folder import pick_unused_folder

    path, settings = out or pick_unused_folder("demo"), hotel.SETTINGS | o.read_settings(context)
    say(hotel.INTRODUCTION + "\n")
    watch_run(path, lambda: Run.create(hotel.TRAIN, val=hotel.VAL, test=hotel.TEST, out=path, **settings))
