from typing import Annotated

from typer import Option

from macgraph.cli import options as o


def fetch(
    model: o.Model = None,
    embedder: o.Embedder = None,
    encoder: o.Encoder = None,
    kinds: o.Kinds = None,
    multilingual: Annotated[
        bool, Option("--multilingual", help="Also those that a run chooses for other scripts than Latin.")
    ] = False,
) -> None:
    """Download models ahead, for use with no network."""
    from macgraph.cli.terminal import say
    from macgraph.learning.fitting import MULTILINGUAL
    from macgraph.models.embedded.weights import resolve_gguf
    from macgraph.models.hub import fetch_model, models_folder
    from macgraph.rules.concept.personal import constitution as personal
    from macgraph.state.checking import validate_input
    from macgraph.state.settings import DEFAULT_EMBEDDER, DEFAULT_ENCODER, DEFAULT_MODEL, Settings

    if not validate_input(Settings, {"kinds": kinds}).no_model:
        print(resolve_gguf(model or DEFAULT_MODEL))
    print(fetch_model(embedder or DEFAULT_EMBEDDER, "embedder"))
    print(fetch_model(encoder or DEFAULT_ENCODER, "encoder"))
    print(fetch_model(personal.ENCODER, "encoder"))
    for role, name in MULTILINGUAL.items() if multilingual else ():
        if name != personal.ENCODER:
            print(fetch_model(name, role))
    say(f"To use them on another machine, copy {models_folder()} there and name it in MACGRAPH_MODELS.")
