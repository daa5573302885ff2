from macgraph.cli import options as o


def fetch(model: o.Model = None, embedder: o.Embedder = None) -> None:
    """Download models ahead, for use with no network."""
    from macgraph.cli.terminal import say
    from macgraph.models.embedded.weights import resolve_gguf
    from macgraph.retrieval.embedder import fetch_embedder
    from macgraph.state.settings import DEFAULT_EMBEDDER, DEFAULT_MODEL
    from macgraph.store.home import models_folder

    print(resolve_gguf(model or DEFAULT_MODEL))
    print(fetch_embedder(embedder or DEFAULT_EMBEDDER))
    say(f"To use them on another machine, copy {models_folder()} there and name it in MACGRAPH_MODELS.")
