"""reMAC, with the real embedder."""

import asyncio
import json

import pytest
from samples import labelled, letters
from scripted import Say

import macgraph
from macgraph.langchain import Retriever, load_retriever

pytestmark = pytest.mark.real_models

POOL = [
    labelled("The surgeon operated on Ms Ode at the hospital.", "medicine"),
    labelled("The striker Mr Bex scored twice in the cup final.", "football"),
    labelled("The bank lent $900 at a low rate of interest.", "money"),
    labelled("Whisk the eggs and bake the cake for an hour.", "baking"),
]


@pytest.fixture
def shown(server):
    def texts_shown_with(query, examples=POOL, **settings):
        macgraph.load(["Mark people."], base_url=server.url, examples=examples, **settings).invoke(query)
        turns = [m["content"] for m in server.calls[-1].body["messages"] if m["role"] == "user"]
        return [turn.split("Text: ")[-1] for turn in turns[:-1]]

    return texts_shown_with


def test_the_nearest_passage_stands_next_to_the_text_with_its_answer(shown, server):
    texts = shown("The goalkeeper saved a penalty in the match.", shots=2)
    assert (len(texts), texts[-1]) == (2, POOL[1]["text"])
    assert server.calls[-1].body["messages"][-2] == {"role": "assistant", "content": '{"phrases": ["Mr Bex"]}'}


def test_a_passage_is_found_at_the_end_of_a_long_document(shown):
    long = labelled("The harvest of wheat and barley was poor that autumn. " * 60 + "The pianist played. " * 30)
    [text] = shown("A violinist gave a concert of chamber music.", [*POOL, long], shots=1)
    assert "pianist" in text
    assert len(text) <= 400


@pytest.mark.parametrize("retrieval", ["similar", "random"])
@pytest.mark.parametrize("query", [POOL[1]["text"].upper(), {"id": "football@70", "text": "The striker scored."}])
def test_the_querys_own_document_is_never_shown(shown, retrieval, query):
    assert set(shown(query, shots=99, retrieval=retrieval)) == {POOL[n]["text"] for n in (0, 2, 3)}


@pytest.mark.quick
def test_random_examples_follow_the_seed(shown):
    first, again, other = (shown("Hello.", letters(50), shots=3, retrieval="random", seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.quick
def test_shots_without_examples_are_refused():
    with pytest.raises(macgraph.InputError, match="--examples"):
        macgraph.load(["Mark people."], shots=3)


def test_the_public_retriever_gives_what_the_model_is_shown(server):
    rules = macgraph.load(["Mark people."], base_url=server.url, examples=POOL, shots=2)
    rules.invoke(query := "The goalkeeper saved a penalty in the match.")
    found = load_retriever(rules).invoke(query)
    assert found[0].page_content == POOL[1]["text"]
    assert found[0].metadata == {"id": "football", "answer": ["Mr Bex"], "reply": '{"phrases": ["Mr Bex"]}'}
    replies = [turn["content"] for turn in server.calls[-1].body["messages"] if turn["role"] == "assistant"]
    assert [each.metadata["reply"] for each in found] == replies[::-1]
    assert asyncio.run(Retriever.from_examples(POOL, shots=2).ainvoke(query)) == found
    with pytest.raises(macgraph.InputError, match="without retrieval"):
        load_retriever("builtin:identifiers")


@pytest.mark.parametrize("field", ["label", "output"])
def test_a_retriever_is_built_from_a_file_of_any_task(tmp_path, field):
    (path := tmp_path / "a.json").write_text(json.dumps([{"text": e["text"], field: e["id"]} for e in POOL * 2]))
    retriever = Retriever.from_examples(path, shots=1)
    first, own = retriever.batch(["the hospital", POOL[0]["text"]])
    assert [each.metadata["answer"] for each in first] == ["medicine"]
    assert own[0].metadata["answer"] != "medicine"


def test_requests_are_compared_without_their_functions(server):
    def request(text, about):
        tool = {"name": "act", "description": about * 20, "parameters": {"type": "object", "properties": {}}}
        return {"text": text, "tools": [tool], "calls": [{"name": "act", "arguments": {}}]}

    examples = [request("Book a room for two.", "Bakes cakes. "), request("Who won the match?", "Plays music. ")]
    rules = macgraph.load({"task": "tools", "rules": []}, base_url=server.url, examples=examples, shots=1)
    server.always("annotator", Say({"calls": []}))
    rules.invoke(request("Reserve a double room.", "Plays music. "))
    assert "Book a room" in str(server.calls[-1].body)
