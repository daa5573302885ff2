"""The span task's words in the built-in prompts."""

# Misses come last, where a small model heeds them most: they cost more than false alarms.
ERROR_KINDS = {"false_alarm": "Marked by mistake", "missed": "Missed"}

# Each invented example has other rules. That teaches a small model to read the rules, which it otherwise ignores.
_FORMAT_EXAMPLES = """\
[user]
Rules:
1. Mark animals.
Text: After a long talk with the dealer, the farmer sold a goat at the market and signed the papers.
[assistant]
{"phrases": ["goat"]}
[user]
Rules:
1. Mark details that could identify a person.
Text: The manager told Dr Nora Quill that the claim was closed and that the head office would not pay.
[assistant]
{"phrases": ["Dr Nora Quill"]}
[user]
Rules:
1. Mark phone numbers.
Text: The committee read the report, heard the staff and put off its decision.
[assistant]
{"phrases": []}
[user]
Rules:
1. Mark weights.
2. Mark colours.
Text: The customer complained that the shop had sent 12 kg of green paint, and asked the owner for a refund.
[assistant]
{"phrases": ["12 kg", "green"]}"""

_RULE_EXAMPLES = """\
[user]
Marked by mistake: 1
- "sold" (the farmer _ it)
Missed: 3
- "goat" (sold a _ at the)
- "two hens" (fed _ and left)
- "horse" (the _ was lame)
What kind of thing are the missed phrases?
[assistant]
{"rule": "Mark animals."}
[user]
Marked by mistake: 2
- "the shop" (wrote to _ again)
- "asked for a refund" (and _)
Missed: 2
- "12 kg" (had sent _ of paint)
- "300 g" (only _ was left)
What kind of thing are the missed phrases?
[assistant]
{"rule": "Mark weights, not the words around them."}"""

WORDING = {
    "instruction": "You mark phrases in a text. Mark only what the rules ask for, and copy each phrase exactly.",
    "format_examples": _FORMAT_EXAMPLES,
    "rule_examples": _RULE_EXAMPLES,
    "rule_advice": "Say what kind of phrase to mark, and what to leave if need be. Never copy a phrase from the errors.",
    "rule_question": "What kind of thing are the missed phrases?",
    "no_rules": "1. Mark details that could identify a person.",
}
