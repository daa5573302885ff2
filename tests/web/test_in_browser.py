"""Each job of the workbench, in headless Chromium, against the real command."""

import json
import threading
from pathlib import Path

import pytest
from made_files import docx, paragraph, unzip
from playwright.sync_api import expect
from samples import letters, write_lines
from scripted import Say

import macgraph


def press(page, name):
    page.locator("button").filter(has_text=name).first.click()


def go(page, name):
    page.locator("nav").get_by_role("link", name=name).click()


def add(page, zone, *files):
    page.get_by_label(zone).set_input_files(files)


def fetch(page, name):
    with page.expect_download() as arriving:
        press(page, name)
    return arriving.value


def exported(page, name):
    go(page, "Start")
    return [json.loads(line) for line in Path(fetch(page, name).path()).read_text(encoding="utf-8").splitlines()]


def type_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def with_letters(page):
    add(page, "Add existing labels", write_lines(Path("letters.jsonl"), letters(60)))
    go(page, "Rules")
    expect(page.get_by_role("button", name="Mark amounts")).to_be_visible()
    expect(page.locator("#activity")).to_be_empty()


def test_start_takes_files_a_policy_and_the_sample_and_explains_a_bad_file(workbench):
    page, _ = workbench()
    go(page, "Label")
    page.get_by_role("link", name="Go to Start").click()
    Path("a.docx").write_bytes(docx(paragraph("Remove the names of guests.")))
    Path("bad.pdf").write_bytes(b"%PDF-1.4 broken")
    press(page, "Try the sample")
    expect(page.locator(".document")).to_be_focused()
    go(page, "Start")
    add(page, "Add documents", "a.docx", "bad.pdf")
    expect(page.locator(".results")).to_contain_text("bad.pdf cannot be read")
    add(page, "Add a written policy", "a.docx")
    expect(page.locator(".results")).to_contain_text("The policy is added.")
    expect(page.locator(".next h2")).to_have_text("1 document, 0 labelled, and a policy")
    page.get_by_role("link", name="Label documents").click()
    expect(page.locator(".policy")).to_have_text("Remove the names of guests.")


def test_labels_have_right_offsets_survive_a_kill_and_text_stays_text(workbench):
    text = (
        "😀👩‍👩‍👧 <img src=x onerror=alert(1)>\r\nשלום דנה כהן, says Ottilie Vance to kim@example.org. Ottilie Vance!"
    )
    page, process = workbench()
    add(page, "Add documents", write_lines(Path("new.jsonl"), [{"id": "<b>one</b>", "text": text}]))
    page.get_by_role("link", name="Label documents").click()
    expect(page.locator(".document mark")).to_have_text(["kim@example.org"])
    assert page.locator("main img, main h1 b").count() == 0
    type_keys(page, "n", "ArrowLeft", "ArrowLeft", "ArrowLeft", "Shift+ArrowRight", "1")
    box = page.evaluate(
        """() => {
            const node = document.querySelector(".document span").firstChild, range = document.createRange();
            range.setStart(node, node.data.indexOf("דנה")), range.setEnd(node, node.data.indexOf(","));
            return range.getBoundingClientRect();
        }"""
    )
    page.mouse.move(box["right"] - 8, box["top"] + 8)
    page.mouse.down()
    page.mouse.move(box["left"] + 8, box["top"] + 8)
    page.mouse.up()
    page.get_by_label("New label").fill("guest")
    type_keys(page, "Enter")
    expect(page.locator(".saved")).to_have_text("Saved")
    process.kill()
    process.wait()

    page, _ = workbench()
    go(page, "Label")
    expect(page.locator(".document mark")).to_have_count(4)
    type_keys(page, "Enter")
    expect(page.get_by_text("Every document is labelled")).to_be_visible()
    [record] = exported(page, "labels")
    marked = [record["text"][span["start"] : span["end"]] for span in record["spans"]]
    assert (record["text"], marked) == (text, ["דנה כהן", "Ottilie Vance", "kim@example.org", "Ottilie Vance"])


def test_two_tabs_cannot_overwrite_each_other_unseen(workbench):
    first, _ = workbench()
    press(first, "Try the sample")
    expect(first.locator(".document")).to_be_focused()
    second = first.context.new_page()
    second.goto(first.url)
    expect(second.locator(".document")).to_be_focused()
    type_keys(first, "ArrowRight", "1")
    expect(first.locator(".saved")).to_have_text("Saved")
    type_keys(second, "ArrowRight", "2")
    expect(second.get_by_role("alert")).to_contain_text("changed in another tab")
    expect(second.locator(".saved")).to_have_text("Not saved")


def test_labels_teach_rules_that_mark_the_next_of_ten_thousand_documents(workbench):
    page, _ = workbench()
    with_letters(page)
    go(page, "Start")
    notes = [{"id": f"n{n}", "text": f"Note {n}: Ms Roe paid ${n}."} for n in range(10_000)]
    add(page, "Add documents", write_lines(Path("many.jsonl"), notes))
    expect(page.locator(".results")).to_contain_text("Added 10,000 documents.")
    go(page, "Label")
    expect(page.locator(".document mark")).to_have_count(2)
    expect(page.locator(".estimate .figure")).to_contain_text("0%")
    page.get_by_role("link", name="All documents").click()
    expect(page.locator("tbody tr")).to_have_count(50)
    page.get_by_label("Search").fill("note 9876:")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_rule_shows_its_marks_and_a_change_what_it_breaks_and_learning_undoes_no_decision(workbench):
    page, _ = workbench()
    with_letters(page)
    press(page, "Mark amounts")
    expect(page.locator("aside .snippets mark").first).to_contain_text("$")
    press(page, "Remove")
    expect(page.locator(".effects")).to_contain_text("Private, and would no longer be marked")
    press(page, "Remove it")
    expect(page.get_by_text("1 rule that you removed")).to_be_visible()
    press(page, "Write a rule")
    page.get_by_label("Pattern").fill("[oops")
    expect(page.locator(".effects")).to_contain_text("not a pattern")
    page.get_by_label("After these words").fill("badge")
    expect(page.locator(".effects")).to_contain_text("Gains 0 and breaks 0")
    press(page, "Keep this rule")
    go(page, "Start")
    add(page, "Add existing labels", write_lines(Path("more.jsonl"), letters(20, 100)))
    expect(page.locator(".results")).to_contain_text("Added 20")
    expect(page.locator("#activity")).to_be_empty()
    go(page, "Rules")
    expect(page.get_by_role("button", name='after "badge"')).to_be_visible()
    expect(page.get_by_role("button", name="Mark amounts")).to_have_count(0)
    assert [made["decision"] for made in exported(page, "decisions")] == ["remove", "add"]


def test_a_run_is_reviewed_and_signed_off_here_and_at_the_command_line(workbench, cli):
    page, _ = workbench()
    with_letters(page)
    press(page, "Start a run for sign-off")
    page.locator(".run").get_by_role("link", name="Review").click()
    press(page, "Refuse")
    expect(page.get_by_role("alert")).to_contain_text("Write your name first")
    page.get_by_label("Your name").fill("Privacy office")
    page.get_by_label("Reason").fill("Too broad.")
    press(page, "Refuse")
    expect(page.get_by_text("1 decision so far")).to_be_visible()
    assert cli("review", "workbench/runs/run-1", "--approve", "--by", "legal").status == 3
    expect(page.get_by_text("2 decisions so far")).to_be_visible()
    page.get_by_text("Reword it").click()
    page.get_by_label("Pattern").fill('"badge" [number]')
    press(page, "Try my wording")
    expect(page.locator(".sheet .wording")).to_contain_text('after "badge"')
    press(page, "Approve this and the rest")
    press(page, "Sign off these rules")
    expect(page.locator("#standing")).to_have_text("Signed off by Privacy office")
    log = [(made["by"], made["decision"]) for made in macgraph.Run("workbench/runs/run-1").decisions]
    assert log[:3] == [("Privacy office", "refuse"), ("legal", "approve"), ("Privacy office", "reword")]
    go(page, "Start")
    Path("a.txt").write_text("Ms Roe paid.")
    Path("a.ann").write_text("T1\tpeople 0 6\tMs Roe\n")
    add(page, "Add existing labels", "a.txt", "a.ann", write_lines(Path("more.jsonl"), letters(9, 100)))
    expect(page.locator(".results")).to_contain_text("Added 10")
    go(page, "Rules")
    expect(page.get_by_text("stays in use")).to_be_visible()
    expect(page.locator("#standing")).to_contain_text("Signed off")
    press(page, "Learn a new draft")
    expect(page.locator("#standing")).to_contain_text("not signed off")
    refused = macgraph.Run("workbench/runs/run-1").decisions[0]["edit"]["new"]
    expect(page.get_by_role("button", name='after "badge"')).to_be_visible()
    expect(page.locator("button.rule").filter(has_text=refused)).to_have_count(0)


def test_a_run_from_the_command_line_is_answered_paused_and_resumed_here(workbench, server):
    with pytest.raises(macgraph.Paused):
        macgraph.learn(letters(24), out="runs/theirs", base_url=server.url, patterns=False, review=True)
    page, _ = workbench()
    page.get_by_label("Your name").fill("legal")
    called, gate = threading.Event(), threading.Event()
    server.script = lambda call: called.set() or (gate.wait(120) and None)
    press(page, "Approve this and the rest")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    assert called.wait(60)  # between two steps, a run pauses at once
    press(page, "Pause")
    expect(page.get_by_text("Pausing after this step")).to_be_visible()
    gate.set()
    press(page, "Resume")
    expect(page.locator(".sheet h1")).to_be_visible()
    assert macgraph.Run("runs/theirs").decisions[0]["by"] == "legal"


def test_a_policy_drafts_rules_for_review(workbench, server):
    server.script = lambda call: (
        Say({"asks": "remove", "rule": "Mark people."}) if '"asks"' in json.dumps(call.body) else None
    )
    page, _ = workbench("--kinds", "pattern", "--base-url", server.url)
    Path("policy.md").write_text("Remove the names of people.")
    add(page, "Add a written policy", "policy.md")
    add(page, "Add documents", write_lines(Path("new.jsonl"), [{"text": each["text"]} for each in letters(30)]))
    press(page, "Draft rules from the policy")
    expect(page.locator("blockquote")).to_have_text("Remove the names of people.")
    page.get_by_label("Your name").fill("legal")
    press(page, "Approve this and the rest")
    expect(page.locator(".sheet")).to_contain_text("Nobody has labelled a document")


def test_a_file_is_redacted_mended_and_downloaded(workbench):
    page, _ = workbench()
    with_letters(page)
    go(page, "Redact")
    Path("Ms Roe.docx").write_bytes(docx(paragraph("Heronwood pays Ms Roe $5, as Mr Nobody did.")))
    add(page, "Add files to redact", "Ms Roe.docx")
    page.locator(".document mark", has_text="Mr Nobody").click()
    expect(page.locator(".why")).to_contain_text("Mr Nobody: Mark people")
    type_keys(page, "Delete", "Escape", "ArrowRight", "1")
    expect(page.locator(".actions [role=status]")).to_contain_text("Heronwood is on the private list")
    expect(page.get_by_label("After redaction")).to_contain_text(
        "[REDACTED] pays [REDACTED] [REDACTED], as Mr Nobody did."
    )
    clean = fetch(page, "Download redacted")
    assert clean.suggested_filename == "[REDACTED].docx"
    assert "[REDACTED] pays [REDACTED] [REDACTED], as Mr Nobody did." in unzip(clean.path())["word/document.xml"]
    Path("next.txt").write_text("More on HERONWOOD.")
    add(page, "Add files to redact", "next.txt")
    expect(page.get_by_label("After redaction")).to_contain_text("More on [REDACTED].")
    assert len(exported(page, "corrections")) == 1
