from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.results import build_final_constitution, summarise_run
from macgraph.state.learn import LearnState, Update
from macgraph.store.files import write_json


def finish(state: LearnState, session: LearnSession) -> Update:
    """Score the rules that ship on held-out data, which has steered nothing, and write the results."""
    session.gateway.keep_back = 0
    scores, gaps = write_evidence(state, session, {"validation": session.data.val, "test": session.data.test})
    summary, folder = summarise_run(state, session, scores, gaps), session.folder
    if summary["status"] == "done":
        write_json(folder.constitution_file, build_final_constitution(state, session, scores).model_dump(mode="json"))
    else:
        folder.constitution_file.unlink(missing_ok=True)  # left by a branch that Studio has rewound
    write_json(folder.summary_file, summary)
    return {"summary": summary}
