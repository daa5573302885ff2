from typer import Context

from macgraph.cli import options as o


@o.with_options(o.CALLS, o.BUDGETS, o.TRACING)
def resume(
    context: Context,
    run: o.Run,
    base_url: o.BaseUrl = None,
    api_key_env: o.ApiKeyEnv = None,
    adapters: o.Adapters = None,
    agent_base_url: o.AgentBaseUrl = None,
    agent_api_key_env: o.AgentApiKeyEnv = None,
    target_base_url: o.TargetBaseUrl = None,
    target_api_key_env: o.TargetApiKeyEnv = None,
    other_settings: o.Set = None,
    checkpointer: o.Checkpointer = None,
) -> None:
    """Continue a run or a probe where it stopped."""
    from macgraph import Run
    from macgraph.cli.watching import watch_run

    watch_run(run, lambda: Run(run, **o.read_run_options(context)), **o.read_settings(context))
