from pathlib import Path
from typing import Annotated

from typer import Option

from macgraph.cli import options as o
from macgraph.state.errors import InputError


def report(
    run: o.Run,
    out: Annotated[Path | None, Option(help="Where to write the page. [RUN/report.html]", metavar="FILE")] = None,
    no_text: Annotated[bool, Option("--no-text", help="Leave out all document text.")] = False,
) -> None:
    """Write one HTML page with a run's rules and their evidence. It calls no model."""
    from macgraph.reports.page import report_page
    from macgraph.store.files import writing
    from macgraph.store.run_folder import RunFolder

    folder, target = RunFolder(run), out or run / "report.html"
    if RunFolder(target.parent).owns(target) or str(target.resolve()) in folder.manifest().sources:
        raise InputError(f"{target} belongs to a run and would be overwritten; choose another --out.")
    page = report_page(folder, with_text=not no_text)
    with writing(target) as file:
        file.write(page)
    print(target)
