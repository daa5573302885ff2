from macgraph.learning.correcting import hold_corrections
from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.results import build_final_constitution, summarise_run
from macgraph.state.learn import LearnState, shipped_version, updated
from macgraph.state.run import Update
from macgraph.store.files import write_json


def finish(state: LearnState, session: LearnSession) -> Update:
    """Score the rules that ship on held-out data, which has steered nothing, and write the results."""
    session.claim_folder(state)
    session.gateway.reserved_calls = 0
    if session.corrections and (state["sign_off"] or {}).get("decision") == "latest":
        state = updated(state, {"corrected": hold_corrections(shipped_version(state), session, 0).changes})
    scores, gaps = write_evidence(state, session, {"validation": session.data.val, "test": session.data.test})
    summary, rules = summarise_run(state, session, scores, gaps), []
    if summary["status"] == "done":
        constitution = build_final_constitution(state, session, scores).model_dump(mode="json")
        write_json(session.folder.constitution_file, constitution)
        rules = constitution["rules"]
    write_json(session.folder.summary_file, summary)
    return {"phase": "done", "summary": summary, "rules": rules}
