import { api, download, reviewer } from "./api.js";
import { button, empty, field, fill, h, plural } from "./dom.js";
import { DEFINITIONS } from "./rule_form.js";
import { describeScores, runCard, startButton, watchRuns } from "./runs.js";

const ACTIONS = { add: "Add this rule?", edit: "Change this rule?", remove: "Remove this rule?" };

export async function showReview(page, chosen) {
  const [asking, others] = [h("div"), h("aside")];
  let digest;
  const refresh = watchRuns((runs) => {
    const waiting = runs.filter((run) => run.question);
    const run = waiting.find((each) => each.id === chosen) ?? waiting[0];
    const latest = runs.find((each) => each.id === chosen) ?? runs[0];
    chosen = run?.id ?? chosen;
    fill(others, runs.filter((each) => each !== run).map((each) => runCard(each, refresh)), auditLog(run ?? latest));
    const isBusy = runs.some((each) => each.status === "running");
    if (digest === (digest = run?.question.digest ?? isBusy)) return; // what is being typed stays
    if (run) fill(asking, questionCard(run, refresh)).querySelector("h1").focus();
    else if (isBusy) fill(asking, empty("Learning", "The next question will appear here. You can label or redact meanwhile."));
    else fill(asking, empty("Nothing waits for review", "A run learns the rules thoroughly, and puts each to you before you sign off.", startButton(refresh)));
  });
  page.onStatus = refresh;
  await refresh();
  fill(page.element, h("div.beside", {}, asking, others));
}

function questionCard(run, refresh) {
  const { question } = run;
  const name = h("input", { value: reviewer.name, autocomplete: "name", oninput: () => (reviewer.name = name.value) });
  const reason = h("input");
  const wording = question.edit && h("input", { value: question.edit[question.edit.kind] ?? question.edit.new, spellcheck: "false" });
  const answer = (label, decision, style) =>
    question.choices.includes(decision.replace("_rest", "")) &&
    button(label, () => api("POST", `runs/${run.id}/answer`, { question: question.digest, decision, by: name.value, reason: reason.value, text: decision === "reword" ? wording.value : "" }).finally(refresh), style);
  const [what, hint] = DEFINITIONS[question.edit?.kind] ?? ["New wording"];
  return h(
    "section.sheet",
    {},
    h("p.quiet", {}, h("bdi", {}, run.name), ` · ${plural(run.decisions.length, "decision")} so far`),
    question.kind === "edit" ? describeEdit(question) : describeSignOff(run),
    question.problem && h("p.bad", {}, question.problem),
    h("div.columns.two", {}, field("Your name", name, "It goes into the audit log."), field("Reason", reason, "Needed for a refusal.")),
    question.kind === "edit"
      ? [
          h("div.actions", {}, answer("Approve", "approve", ".primary"), answer("Refuse", "refuse"), answer("Approve this and the rest", "approve_rest")),
          question.choices.includes("reword") && h("details", {}, h("summary", {}, "Reword it"), field(what, wording, hint), h("div.actions", {}, answer("Try my wording", "reword"))),
        ]
      : h("div.actions", {}, answer("Sign off these rules", "approve", ".primary"), answer("Sign off the latest version instead", "latest"), answer("Refuse", "refuse"), button("Download the report", () => download(`runs/${run.id}/report`), ".plain")),
  );
}

// A context has "_" where its phrase stood.
function inContext(mark, context) {
  const sides = (context ?? "").split("_").map((side) => h("span.quiet", {}, side));
  return sides.length === 2 ? [sides[0], mark, sides[1]] : [mark, " ", h("span.quiet", {}, context)];
}

// The least probability of Yes at which a prose rule applies.
function describeQuestion({ question }) {
  return `It applies where the model is at least ${+(100 * question.split(">=").at(-1)).toFixed(1)}% sure.`;
}

function describeEdit({ edit, trial, metric }) {
  const mistakes = (title, found, style) =>
    found.length > 0 && [h("h4", {}, title), h("ul.snippets", {}, found.slice(0, 6).map(({ kind, phrase, context }) => h("li", { dir: "auto" }, h("small", {}, kind === "missed" ? "Missed: " : kind === "false_alarm" ? "Marked wrongly: " : ""), inContext(h(`mark${style}`, {}, phrase), context))))];
  return [
    h("h1", { tabindex: -1 }, ACTIONS[edit.action]),
    edit.old && edit.old !== edit.new && h("p.wording", { dir: "auto" }, h("del", {}, edit.old)),
    edit.new && h("p.wording", { dir: "auto" }, edit.new),
    edit[edit.kind] && h("p", {}, h("code", {}, edit[edit.kind])),
    edit.question && h("p", {}, describeQuestion(edit)),
    edit.cites ? h("blockquote", { dir: "auto" }, edit.cites) : h("p.quiet", {}, edit.reasoning),
    trial && [
      h("p", {}, `On ${plural(trial.examples, "labelled example")}, the score (${metric}) goes from `, h("b", {}, trial.before.toFixed(0)), " to ", h("b", {}, trial.after.toFixed(0)), " out of 100.", !trial.broke.length && " It causes no new error."),
      mistakes("Errors that it causes", trial.broke, ".wrong"),
      mistakes("Errors that it mends", trial.fixed, ".right"),
    ],
  ];
}

function describeSignOff({ question, evidence }) {
  const list = (rules) => h("ol.plain", {}, rules.map((rule) => h("li", { dir: "auto" }, rule.text, rule.kind !== "prose" && rule.provenance?.proposed_by !== "macgraph" && [" ", h("code", {}, rule[rule.kind])], rule.question && [" ", h("span.quiet", {}, describeQuestion(rule))])));
  const scores = evidence?.scores.validation?.after;
  return [
    h("h1", { tabindex: -1 }, "Sign off these rules?"),
    list(question.version.rules),
    h("p", {}, question.combination, " ", scores ? describeScores(scores) : "Nobody has labelled a document to measure them on."),
    question.treatments && [h("h4", {}, "How what is marked is treated"), h("ul", {}, question.treatments.map((sentence) => h("li", {}, sentence)))],
    Object.entries(question.listed ?? {}).map(([when, values]) => values.length > 0 && [h("h4", {}, `From corrections: ${when} marked, whatever the rules say`), h("ul", {}, values.map((value) => h("li", { dir: "auto" }, value)))]),
    question.warnings.map((warning) => h("p.warning", {}, warning)),
    question.lacks.length > 0 && [h("h4", {}, "Approved, but not in this version"), h("ul", {}, question.lacks.map(({ edit, why }) => h("li", {}, `${edit}: ${why}`)))],
    question.choices.includes("latest") && h("details", {}, h("summary", {}, "The latest version, with every approved change"), list(question.latest.rules)),
    h("p.quiet", {}, "A sign-off covers exactly these rules. Any later change makes them a draft again."),
  ];
}

function auditLog(run) {
  if (!run?.decisions.length) return null;
  const entry = (made) => h("li", {}, h("b", {}, h("bdi", {}, made.by)), ` chose “${made.decision}” for `, made.edit ? h("q", {}, made.edit.new || made.edit.old) : "the whole list", made.edit?.question && h("span.quiet", {}, ` ${describeQuestion(made.edit)}`), made.reason && h("span.quiet", {}, ` ${made.reason}`));
  return h("section.card", {}, h("h3", {}, "Audit log"), h("ul.log", {}, run.decisions.toReversed().map(entry)));
}
