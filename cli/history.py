from macgraph.cli import options as o


def history(run: o.Run, as_json: o.AsJson = False) -> None:
    """List a run's steps, versions and decisions."""
    from macgraph import Run
    from macgraph.cli.terminal import out, print_json
    from macgraph.reports.steps import render_audit, render_history

    opened = Run(run)
    if as_json:
        print_json({"steps": opened.steps, "decisions": opened.decisions})
        return
    out.print(render_history(opened.steps, "Epoch" if opened.is_probe else "Batch"))
    if decisions := opened.decisions:
        out.print(render_audit(decisions))
