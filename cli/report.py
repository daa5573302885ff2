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
    from macgraph.probing.folder import ProbeFolder
    from macgraph.reports.page import report_page
    from macgraph.reports.probe_page import probe_page
    from macgraph.store.files import writing

    folder, target = ProbeFolder(run), out or run / "report.html"
    manifest = folder.probe_manifest() if folder.is_probe() else folder.manifest()
    if ProbeFolder(target.parent).owns(target) or str(target.resolve()) in manifest.sources:
        raise InputError(f"{target} belongs to a run and would be overwritten; choose another --out.")
    page = (probe_page if folder.is_probe() else report_page)(folder, with_text=not no_text)
    with writing(target) as file:
        file.write(page)
    print(target)
