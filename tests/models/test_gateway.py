"""The gateway against servers that differ, and LangChain models."""

import json

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from samples import BY_MEANING, letters, referrals
from scripted import Fail, Say

import macgraph
from macgraph.models.backends import LangChainBackend
from macgraph.models.embedded.weights import pick_gguf

pytestmark = pytest.mark.quick

TEXT = "Ms Roe came on 3 May 2001."
DATE = [{"start": 15, "end": 25, "text": "3 May 2001"}]
TWO_ANSWERS = 'With none I would say {"phrases": []}, but here: {"phrases": ["3 May 2001"]}'


@pytest.fixture
def dates(server):
    with macgraph.load(["Mark dates."], base_url=server.url, concurrency=4) as constitution:
        yield constitution


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"phrases": ["3 May 2001"]}\n```',
        'Sure [1]! {"phrases": ["3 May 2001",]} Anything else?',
        '<think>{"phrases": ["Ms Roe"]}</think>{"Phrases": ["3 May 2001"]}',
        '["3 May 2001"]',
    ],
)
def test_an_untidy_reply_is_read(server, dates, reply):
    server.always("annotator", Say(reply))
    assert dates.invoke(TEXT) == DATE


@pytest.mark.parametrize(
    "reply", [TWO_ANSWERS, "", "None found [sic].", '{"phrases": ["3 May', '{"phrases": null}', "{}"]
)
def test_a_reply_with_no_list_is_not_an_empty_list(server, dates, reply):
    server.always("annotator", Say(reply))
    with pytest.raises(macgraph.ModelError, match="no answer"):
        dates.invoke(TEXT)


def test_a_list_that_fills_its_cap_is_asked_for_again_without_one(server, dates):
    def held_to_schema(call):
        most = call.body["response_format"]["json_schema"]["schema"]["properties"]["phrases"].get("maxItems")
        return Say({"phrases": call.text.split()[:most]})

    server.script = held_to_schema
    assert len(dates.invoke("a b c d e f g h i j k l")) == 12
    assert len(dates.invoke("a b c d e f g a i j k l")) == 12


@pytest.mark.parametrize("rest", [["3 May 2001"] * 7, [str(year) for year in range(2020, 2027)]])
def test_a_full_list_that_ends_in_a_loop_or_in_inventions_is_taken_as_it_is(server, dates, rest):
    server.always("annotator", Say({"phrases": ["3 May 2001", *rest]}))
    assert (dates.invoke(TEXT), len(server.calls)) == (DATE, 1)


@pytest.mark.parametrize(
    ("parameter", "complaint"),
    [
        ("response_format", "response_format is not supported"),
        ("top_k", "Unrecognized request argument supplied: top_k"),
        ("max_tokens", "Use 'max_completion_tokens' instead"),
    ],
)
def test_a_parameter_that_the_server_refuses_is_given_up(learn, server, parameter, complaint):
    server.script = lambda call: Fail(400, complaint) if parameter in call.body else None
    assert learn(concurrency=1).rules[-1] == BY_MEANING
    assert 1 <= sum(parameter in call.body for call in server.calls) <= 2


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_rejected_schema_is_dropped_without_a_warning(server, dates):
    rejection = Fail(400, "'response_format' of type 'json_schema' is not supported with this model")
    server.script = lambda call: rejection if call.number == 1 else None
    assert dates.invoke(TEXT) == DATE


@pytest.mark.parametrize("model", ["o1", "gpt-5-pro"])
def test_a_models_name_changes_nothing_else_in_a_request(server, model):
    for name in ("scripted", model):
        macgraph.load(["Mark dates."], base_url=server.url, model=name).invoke(TEXT)
    assert server.calls[1].body == server.calls[0].body | {"model": model}


def test_a_langchain_model_keeps_its_cache_identity():
    assert (
        LangChainBackend(FakeListChatModel(responses=["a"])).identity == '["FakeListChatModel", {"responses": ["a"]}]'
    )


def test_calls_run_side_by_side_up_to_the_limit(server, dates):
    server.delay = 0.2
    dates.batch(letters(12))
    assert server.most_in_flight == 4


def test_each_role_can_have_its_own_model(learn, server):
    learn(model="small", agent_model="large", roles={"creator": {"model": "poet"}}, draft=False)
    used = {(call.role, call.body["model"]) for call in server.calls}
    assert used == {("annotator", "small"), ("decision", "large"), ("creator", "poet")}


def test_a_server_with_several_models_needs_one_named(learn, server):
    server.models = ["one", "two"]
    with pytest.raises(macgraph.InputError, match=r"several models \(one, two\)"):
        learn()


def test_it_learns_with_a_langchain_model(server):
    chat = ChatOpenAI(model="mine", base_url=server.url, api_key="none")
    constitution = macgraph.learn(referrals(40), model=chat, epochs=1, kinds="pattern,prose")
    assert constitution.rules[-1] == BY_MEANING
    assert len(constitution.invoke(TEXT)) == 2


def test_it_applies_with_a_model_that_is_not_openais():
    chat = FakeListChatModel(responses=[json.dumps({"phrases": ["3 May 2001"]})])
    assert macgraph.load(["Mark dates."], model=chat).invoke(TEXT) == DATE


def test_a_quantisation_is_picked_with_all_its_shards():
    files = ["m-F16.gguf", "m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf", "README.md"]
    assert pick_gguf("a/b", files, None) == files[1:3]
    assert pick_gguf("a/b", files, "f16") == files[:1]


@pytest.mark.parametrize(
    ("wanted", "other", "quantisation"),
    [
        ("qwen-Q8_0.gguf", "mtp-qwen-Q4_K_M.gguf", None),
        ("qwen-Q4_0.gguf", "eagle3-qwen-Q4_0.gguf", "q4_0"),
        ("qwen-Q4_0.gguf", "draft/dflash-qwen-Q4_0.gguf", None),
        ("qwen-IQ3_S.gguf", "imatrix.gguf", None),
        ("qwen.i1-IQ3_S.gguf", "Qwen.imatrix.gguf", None),
        ("qwen-imatrix-Q4_0.gguf", "qwen-Q8_0.gguf", None),
        ("Qwen-MTP-Q4_0.gguf", "Qwen-MTP-Q8_0.gguf", None),
        ("qwen-F16.gguf", "qwen-BF16.gguf", "f16"),
        ("qwen-Q6_K.gguf", "Q6_K_L/qwen-Q6_K_L.gguf", "Q6_K"),
        ("qwen-Q4_K_S.gguf", "qwen-IQ4_XS.gguf", "q4"),
    ],
)
def test_the_model_is_picked_and_not_a_file_like_it(wanted, other, quantisation):
    assert pick_gguf("a/b", [other, wanted], quantisation) == [wanted]


def test_bf16_does_not_stand_in_for_f16():
    with pytest.raises(macgraph.InputError, match="no GGUF file"):
        pick_gguf("a/b", ["qwen-BF16.gguf"], "f16")
