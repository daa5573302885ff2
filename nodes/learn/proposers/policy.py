"""Start from a written policy: draft a rule from each sentence that asks for one, and label the documents."""

from pathlib import Path

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.model_labels import label_documents
from macgraph.learning.policy import Sentence, split_policy
from macgraph.learning.questions.given import ask_as_drafted
from macgraph.models.limits import BudgetExceededError
from macgraph.models.replies import object_schema, parse_object
from macgraph.models.request import Request
from macgraph.rules.lint import MAX_RULE_CHARS
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import one_line
from macgraph.state.learn import LearnState, Version, end_phase, make_current, next_rule_id
from macgraph.state.prompt import Prompt
from macgraph.state.rules import Edit, count_budgeted, model_rules, needs_model
from macgraph.state.run import Update
from macgraph.store.calls import Reply
from macgraph.tasks.wording import read_prompt

REPLY_TOKENS = 320
_SCHEMA = object_schema(asks={"type": "string", "enum": ["remove", "keep", "neither"]}, rule={"type": "string"})


def propose(state: LearnState, session: LearnSession) -> Update:
    """Propose the rule of the next sentence that has one."""
    sentences = split_policy(session.settings.policy)[state["sentence"] :]
    for number, (sentence, reply) in enumerate(zip(sentences, _ask(sentences, session), strict=True), 1):
        if text := _parse_rule(reply, sentence):
            _check_room(state, session)
            new_id, reasoning = next_rule_id(state), f"The policy says: {sentence.text}"
            edit = Edit(action="add", rule_id=new_id, old="", new=text, reasoning=reasoning, proposed_by="creator")
            edit = ask_as_drafted(edit, session.settings) if session.settings.questions else edit
            return {"sentence": state["sentence"] + number, "proposal": {**edit, "cites": sentence.text}}
    return _label_documents(state, session)


def _ask(sentences: list[Sentence], session: LearnSession) -> list[Reply]:
    prompt = Prompt(read_prompt(Path(__file__).with_name("read_policy.prompt"), {}))
    rendered = (prompt.render(context=each.context or "(none)", sentence=each.text) for each in sentences)
    try:
        return session.gateway.ask([Request("creator", messages, _SCHEMA, REPLY_TOKENS) for messages in rendered])
    except BudgetExceededError as spent:  # a part of a policy would leak
        raise MacgraphError(
            f"The budget of {spent} ran out before the whole policy was read; "
            f"go on with `macgraph resume {session.folder.path}` and a larger one."
        ) from None


def _parse_rule(reply: Reply, sentence: Sentence) -> str | None:
    """The sentence's rule, or None. Where the reply is of no use the sentence stands as it is, so nothing is lost."""
    try:
        answer = parse_object(reply)
    except ValueError:
        return sentence.text
    if answer.get("asks") == "neither":
        return None
    text = one_line(answer["rule"]) if isinstance(answer.get("rule"), str) else ""
    return text if 0 < len(text) <= MAX_RULE_CHARS else sentence.text


def _check_room(state: LearnState, session: LearnSession) -> None:
    if count_budgeted(state["rules"]) >= (most := session.settings.max_rules):
        raise InputError(
            f"The policy asks for more than {most} rules; shorten it, or go on with "
            f"`macgraph fork {session.folder.path} --out NEW --max-rules {2 * most}`."
        )


def _label_documents(state: LearnState, session: LearnSession) -> Update:
    """The policy's rules become the start, and label what nobody has. With no model to ship, they then step aside."""
    rules, version = state["rules"], state["version"]
    if not model_rules(rules):
        raise InputError("No sentence of the policy gave a rule; say in it which kinds of phrase are to be removed.")
    session.claim_folder(state)
    labelled = label_documents(rules, session)
    if session.settings.no_model:
        rules, version = [rule for rule in rules if not needs_model(rule)], version + 1
    start = Version(number=version, rules=rules, score=None)
    update = end_phase(state) | make_current(start) | {"start": start}
    reason = f"the model labelled {labelled} document(s)" if labelled else "the policy's rules are the start"
    return session.record_step(state, update, kind="policy", verdict="drafted", reason=reason)
