import { api, download } from "./api.js";
import { button, fill, h, plural, snippets } from "./dom.js";
import { estimateCard } from "./estimate.js";
import { ruleForm } from "./rule_form.js";
import { runCard, startButton, watchRuns } from "./runs.js";

const ORIGINS = { person: "A person wrote it. ", macgraph: "It is built in. ", correction: "It was written for a correction. " };
const KINDS = {
  pattern: "It runs exactly as its pattern says.",
  concept: "An encoder learned it from labelled examples, and does not read its wording.",
  prose: "A language model reads it, so its marks are not listed here. A run's report weighs it.",
};

export async function showRules(page) {
  const [list, detail, runs] = [h("section"), h("aside"), h("section")];
  const [estimate, updateEstimate] = estimateCard();
  let listing;
  let isEditing = false;

  const open = (content, editing = false) => {
    isEditing = editing;
    fill(detail, content);
    detail.querySelector(editing ? "select, input, button" : "h2")?.focus();
  };
  const edit = (rule, removing) => open(ruleForm(listing, rule, removing, load), true);
  const inspect = (rule, row) => {
    for (const other of list.querySelectorAll("[aria-pressed]")) other.ariaPressed = String(other === row);
    open(ruleDetail(rule, [button("Change", () => edit(rule)), button("Remove", () => edit(rule, true))]));
  };
  const ruleRow = (rule) => {
    const [right, wrong] = [rule.marks?.right.count ?? 0, rule.marks?.wrong.count ?? 0];
    const tally = rule.kind === "prose" ? "prose" : right + wrong ? `${right} of ${plural(right + wrong, "mark")} right` : "no labelled case";
    const row = h("button.rule", { "aria-pressed": "false", onclick: () => inspect(rule, row) }, h("span", { dir: "auto" }, rule.text), h("small", {}, tally));
    return h("li", {}, row);
  };
  const takeBack = (what, at) => async () => (await api("DELETE", `${what}/${at}?revision=${listing.revision}`), load());

  async function load() {
    listing = await api("GET", "rules");
    const isBuiltIn = (rule) => rule.provenance?.proposed_by === "macgraph";
    const [own, builtIn] = [listing.rules.filter((rule) => !isBuiltIn(rule)), listing.rules.filter(isBuiltIn)];
    const values = [...listing.always.map((value) => ["Always", value]), ...listing.never.map((value) => ["Never", value])];
    fill(
      list,
      h("div.title", {}, h("h1", {}, "The rules"), h("div.actions", {}, button("Write a rule", () => edit(null), ".primary"), button("Download", () => download("rules/archive")))),
      h("p.quiet", {}, own.length ? `Counts are from the ${plural(listing.labelled, "document")} that taught them, which flatters them. Choose a rule to see what it marks.` : "None is learned yet. Label three or more documents, or write a rule."),
      h("ol.rules", {}, own.map(ruleRow)),
      h("details", {}, h("summary", {}, `${plural(builtIn.length, "built-in rule")}: ${builtIn.some((rule) => rule.id === "names") ? "names, " : ""}e-mail addresses, phones, cards and the like`), h("ol.rules", {}, builtIn.map(ruleRow))),
      values.length > 0 && h("details", {}, h("summary", {}, `${plural(values.length, "listed value")}, from corrections. This list is private`), h("ul", {}, values.map(([when, value]) => h("li", {}, `${when} marked: `, h("bdi", {}, value))))),
      listing.corrected.length > 0 && h("details", {}, h("summary", {}, `Corrections to ${plural(listing.corrected.length, "file")}`), h("ul", {}, listing.corrected.map((name, at) => h("li", {}, h("bdi", {}, name), " ", button("Withdraw", takeBack("corrections", at), ".plain"))))),
      listing.removed.length > 0 && h("details", {}, h("summary", {}, `${plural(listing.removed.length, "rule")} that you removed or replaced`), h("ul", {}, listing.removed.map((rule, at) => h("li", {}, rule.text, " ", button("Allow again", takeBack("removed", at), ".plain"))))),
    );
    open(estimate);
  }

  const drawRuns = watchRuns((all, refresh) =>
    fill(
      runs,
      h("div.title", {}, h("h2", {}, "Runs"), startButton(refresh)),
      h("p.quiet", {}, "The rules above are a quick draft. A run learns them thoroughly, in minutes, and puts each to you for review before you sign off."),
      all.map((run) => runCard(run, refresh)),
    ),
  );
  page.onStatus = async () => {
    updateEstimate(page.status);
    if (page.status.version > listing.version && !isEditing) await load();
    await drawRuns();
  };
  await load();
  fill(page.element, h("div.beside.even", {}, h("div", {}, list, runs), detail));
  await page.onStatus();
}

function ruleDetail(rule, actions) {
  const { proposed_by, approved_by, cites } = rule.provenance ?? {};
  return h(
    "section.card",
    {},
    h("h2.wording", { tabindex: -1, dir: "auto" }, rule.text),
    rule.definition && h("p", {}, h("code", {}, rule.definition)),
    h("p.quiet", {}, ORIGINS[proposed_by], KINDS[rule.kind], approved_by && ` Approved by ${approved_by}.`),
    cites && h("blockquote", { dir: "auto" }, cites),
    h("div.actions", {}, actions),
    !rule.marks && rule.kind !== "prose" && h("p", {}, rule.definition.startsWith("except") ? "This rule keeps others from marking. Choose Remove to see what it spares." : "It marks nothing in the documents that were read."),
    snippets("Marked, though you did not", rule.marks?.wrong, ".wrong"),
    snippets("Marked, as you did", rule.marks?.right, ".right"),
    snippets("Marked in unlabelled documents", rule.marks?.unchecked),
  );
}
