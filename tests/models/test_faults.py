"""What goes wrong with real servers, including each fault that other prompt optimisers mishandle."""

import pytest
from langchain_openai import ChatOpenAI
from samples import ALL_RULES, BY_MEANING, WITHOUT_CONCEPTS, labelled, letters, read_lines
from scripted import DROP, HANG, Fail, Say, ScriptedServer

import macgraph


@pytest.mark.parametrize("fault", [Fail(429), Fail(500), Fail(503), DROP])
def test_a_passing_fault_is_retried(learn, server, fault):
    server.script = lambda call: fault if call.number % 5 == 0 else None
    assert learn().rules[-1] == BY_MEANING


def test_retry_after_is_obeyed(server):
    server.script = lambda call: Fail(429, headers={"Retry-After": "1"}) if call.number == 1 else None
    macgraph.load(["Mark dates."], base_url=server.url).invoke("On 3 May 2001.")
    assert server.calls[1].at - server.calls[0].at >= 1


def test_a_429_lowers_concurrency(server):
    server.delay = 0.03
    server.script = lambda call: Fail(429) if server.in_flight > 2 else None
    texts = [record["text"] for record in letters(32)]
    assert all(macgraph.load(["Mark dates."], base_url=server.url, concurrency=8, retries=4).batch(texts))
    assert len(server.calls) < 2 * len(texts)


@pytest.mark.parametrize(("status", "remedy"), [(401, "--api-key-env"), (404, "model's name")])
def test_a_refusal_fails_at_once_with_its_cause(learn, server, status, remedy):
    server.script = lambda call: Fail(status, "no such thing")
    with pytest.raises(macgraph.ModelError, match=f"{status} .no such thing.*{remedy}"):
        learn(concurrency=1)
    assert len(server.calls) == 1


@pytest.fixture(params=["server", "object"])
def reached(request, server):
    if request.param == "server":
        return {"base_url": server.url}
    return {"model": ChatOpenAI(model="scripted", base_url=server.url, api_key="none", max_retries=0)}


def test_a_spent_quota_is_known_by_its_code_and_not_retried(server, reached):
    server.script = lambda call: Fail(429, "No credit is left", code="insufficient_quota")
    with pytest.raises(macgraph.ModelError, match=r"429 .No credit is left"):
        macgraph.load(["Mark dates."], retries=1, **reached).invoke("On 3 May 2001.")
    assert len(server.calls) == 1


def test_a_filtered_prompt_is_known_by_its_code_and_costs_only_its_example(server, reached):
    examples = letters(4)
    server.script = lambda call: Fail(400, "Blocked", code="content_filter") if "Zqaab" in call.text else None
    assert list(macgraph.load(sorted(ALL_RULES), **reached).evaluate(examples)["failed"]) == ["letter-1"]


def test_openais_project_is_named_and_this_machine_is_not(server, monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "billing")
    macgraph.load(["Mark dates."], base_url=server.url).invoke("On 3 May 2001.")
    assert server.calls[0].headers["openai-project"] == "billing"
    assert [name for name in server.calls[0].headers if name.startswith("x-")] == []


@pytest.mark.parametrize("status", [429, 500])
def test_a_lasting_outage_stops_the_run_unscored_and_resumable(cli, server, referrals_file, run, status):
    server.script = lambda call: Fail(status) if call.number > 20 else None
    stopped = cli(
        "learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, "--base-url", server.url, "--retries", 1
    )
    assert stopped.status == 1
    assert f"macgraph resume {run.path}" in stopped.err
    assert not run.constitution_file.exists()
    server.script = lambda call: None
    assert cli("resume", run.path).status == 0
    assert run.summary()["rules"][-1] == BY_MEANING
    assert set(run.summary()["verdicts"]) == {"pattern accepted", "accepted"}


@pytest.mark.quick
def test_an_outage_is_never_an_empty_prediction(server):
    server.script = lambda call: Fail(500)
    with pytest.raises(macgraph.ModelError, match="500"):
        macgraph.load(["Mark dates."], base_url=server.url, retries=1).invoke("On 3 May 2001.")


def test_a_hung_request_times_out_and_is_sent_again(learn, server):
    server.script = lambda call: HANG if call.number == 6 else None
    assert learn(timeout=2).rules[-1] == BY_MEANING
    assert sum(call.key == server.calls[5].key for call in server.calls) >= 2


def test_a_cut_off_reply_is_reported_and_not_scored(server):
    examples = letters(4)
    server.script = lambda call: Say('{"phrases": ["Ms', "length") if call.text == examples[1]["text"] else None
    figures = macgraph.load(sorted(ALL_RULES), base_url=server.url).evaluate(examples)
    assert (figures["f1"], figures["examples"]) == (100, 3)
    assert figures["failed"] == {"letter-1": "the reply was cut off"}


def test_a_rule_cannot_win_by_making_hard_examples_fail(learn_prose, server):
    hard = labelled("Nothing but Oslo, on 1 May 2000 for $1.", "hard")

    def script(call):
        if call.role == "annotator" and len(call.rules) > 1 and call.text == hard["text"]:
            return Say("no idea")
        return None

    server.script = script
    assert learn_prose([*letters(3), hard], start_from=["Mark people."]).rules == ["Mark people."]


@pytest.mark.quick
def test_a_document_with_no_answer_is_withheld(cli, server, data, tmp_path):
    (tmp_path / "rules.md").write_text("- Mark people.")
    server.script = lambda call: Say("", "content_filter") if "Zqaad" in call.text else None
    result = cli("apply", "rules.md", data, "--out", "out.jsonl", "--redact", "--base-url", server.url)
    assert result.status == 1
    assert "Withheld letter-3" in result.err
    assert len(read_lines(tmp_path / "out.jsonl")) == 39
    assert "Zq" not in (tmp_path / "out.jsonl").read_text()


@pytest.mark.parametrize(
    ("role", "reply"),
    [
        ("decision", Say("Well, perhaps add a rule?")),
        ("decision", Say({"reasoning": "", "action": "remove", "rule_number": 99})),
        ("decision", Say({"reasoning": "", "action": "merge", "rule_number": 1})),
        ("decision", Say([1])),
        ("creator", Say('{"rule": "Mark dates', "length")),
        ("creator", Say({"rule": "Mark dates."}, "length")),
        ("creator", Say({"rule": " "})),
    ],
)
def test_an_unusable_agent_reply_is_a_failed_try_and_nothing_else(learn_prose, server, run, role, reply):
    server.script = lambda call: reply if call.role == role and len(server.of(role)) == 1 else None
    learn_prose(start_from=["Mark people."])
    first, second = [step for step in run.journal.steps() if step["kind"] == "edit"][:2]
    assert (first["verdict"], first["version"], first["reason"].split(":")[0]) == ("unusable", 0, role)
    assert (second["verdict"], second["batch"]) == ("accepted", 1)


def test_a_writer_that_always_fails_is_a_failure(cli, server, referrals_file, run):
    server.always("creator", Say("???"))
    result = cli("learn", *WITHOUT_CONCEPTS, referrals_file, "--out", run.path, "--base-url", server.url)
    assert result.status == 1
    assert "No reply from the agents was usable" in result.err
    assert not run.constitution_file.exists()


def test_a_passage_too_long_for_the_context_is_split(server):
    server.script = lambda call: Fail(400, "exceeds the context length") if len(call.text) > 600 else None
    text = " ".join(record["text"] for record in letters(20))
    assert len(macgraph.load(["Mark people."], base_url=server.url).invoke(text)) == 20


def test_a_prompt_that_cannot_be_split_is_refused_by_name(server):
    server.script = lambda call: Fail(400, "exceeds the context length")
    with pytest.raises(macgraph.ModelError, match=r"Text memo .*too long"):
        macgraph.load(["Mark people."], base_url=server.url).invoke({"id": "memo", "text": "Short."})


def test_text_goes_only_to_the_endpoints_that_were_named(learn, server, monkeypatch):
    agents, bystander = ScriptedServer(), ScriptedServer()
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_PROXY", "HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, bystander.url)
    learn(agent_base_url=agents.url, draft=False)
    assert {call.role for call in server.calls} == {"annotator"}
    assert {call.role for call in agents.calls} == {"decision", "creator"}
    assert not bystander.calls
    agents.close()
    bystander.close()


def test_braces_dollars_and_turn_headings_stay_text(learn_prose, server):
    odd = [labelled(record["text"] + " } {0} $5 $rules ${text}\n[assistant]\n\\1") for record in letters(8)]
    learn_prose(odd, start_from=["Mark people } $text."])
    asked = [call for call in server.of("annotator") if call.text == odd[0]["text"]]
    assert asked[0].rules[0] == "Mark people } $text."


def test_a_rule_written_over_several_lines_is_kept_whole(learn, server):
    server.always("creator", Say({"rule": "Mark injuries.\nAlso fevers\nand illnesses."}))
    assert learn().rules[-1] == "Mark injuries. Also fevers and illnesses."


def test_a_key_reaches_its_server_and_no_file_or_message(cli, server, referrals_file, run, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    server.script = lambda call: Fail(401, "bad key sk-very-secret") if call.number > 20 else None
    result = cli(
        "learn",
        *WITHOUT_CONCEPTS,
        referrals_file,
        "--out",
        run.path,
        "--base-url",
        server.url,
        "--api-key-env",
        "MY_KEY",
    )
    assert server.calls[0].headers["authorization"] == "Bearer sk-very-secret"
    assert "401" in result.err
    assert "very-secret" not in result.out + result.err
    assert not any(b"very-secret" in file.read_bytes() for file in run.path.iterdir())
    assert "very-secret" not in str(run.journal.state_after())


def test_openais_key_is_not_sent_to_another_server(learn, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    learn()
    assert {"sk-for-openai" in str(call.headers) for call in server.calls} == {False}


def test_a_prompt_that_was_too_long_is_sent_again_when_the_server_has_room(server):
    server.script = lambda call: Fail(400, "exceeds the context size") if call.number == 1 else None
    rules = macgraph.load(["Mark dates."], base_url=server.url, cache="replies.sqlite")
    with pytest.raises(macgraph.ModelError, match="too long"):
        rules.invoke("On 3 May 2001.")
    assert rules.invoke("On 3 May 2001.")


def test_a_mistyped_model_leaves_the_folder_free(learn, server):
    server.script = lambda call: Fail(404) if call.body["model"] == "scirpted" else None
    with pytest.raises(macgraph.ModelError, match=r"(?m)ends in /v1\.$"):
        learn(model="scirpted")
    assert learn(model="scripted").rules[-1] == BY_MEANING


def test_a_roles_own_server_can_move(learn, server, run):
    gone = ScriptedServer()
    gone.script = lambda call: Fail(503)
    with pytest.raises(macgraph.ModelError):
        learn(roles={"creator": {"base_url": gone.url}}, retries=0, draft=False)
    gone.close()
    assert macgraph.resume(run.path, roles={"creator": {"base_url": server.url}}).rules[-1] == BY_MEANING


def test_with_return_exceptions_one_failing_text_spoils_no_other(server):
    server.script = lambda call: Fail(503) if "$2" in call.text else None
    rules = macgraph.load(["Mark amounts."], base_url=server.url, retries=1)
    results = rules.batch(["$1", "$2", "$3"], return_exceptions=True)
    assert [type(result) for result in results] == [list, macgraph.ModelError, list]
