"""What a job puts into its documents: stand-ins for marks, or a vault's values for stand-ins."""

from macgraph.documents.document import Replacement
from macgraph.engine.treatments.rewriting import Mark, plan_replacements
from macgraph.engine.treatments.stand_ins import Style, choose_stand_in
from macgraph.engine.vault.vault import Vault
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Json


class Redaction:
    def __init__(self, stored: ConstitutionFile, style: Style = "placeholder", vault: Vault | None = None) -> None:
        if stored.task != "spans":
            raise InputError(f'Rules for the "{stored.task}" task mark no phrases to redact; leave out --redact.')
        if vault and style != "placeholder":
            raise InputError(f"A vault numbers its own stand-ins, and cannot restore a {style}; choose one of the two.")
        self._vault, self._stand_in = vault, vault.stand_in if vault else choose_stand_in(style)
        self._is_always_typed = bool(vault) or style == "surrogate"
        self.person_label = "PERSON" * self._is_always_typed
        self._rule_labels = {rule["id"]: rule["label"] for rule in stored.rules if rule.get("label")}
        self._labels = {*stored.labels, *self._rule_labels.values()}

    def list_marks(self, text: str, answer: Json) -> list[Mark]:
        nothing = [None] * len(answer["spans"])
        labels = answer.get("labels") or nothing
        if self._is_always_typed:
            sources = zip(labels, answer.get("concepts") or nothing, answer["rules"], strict=True)
            labels = [a or (b if b in self._labels else self._rule_labels.get(rule)) for a, b, rule in sources]
        marks = [(start, end, label or "") for (start, end), label in zip(answer["spans"], labels, strict=True)]
        return marks + (self._vault.mark_lookalikes(text, self._labels) if self._vault else [])

    def plan(self, text: str, marks: list[Mark]) -> list[Replacement]:
        return plan_replacements(text, marks, self._stand_in)


class Restoring:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def list_marks(self, text: str, answer: Json) -> list[Mark]:
        return [(start, end, "") for start, end, _ in self._vault.plan_restoring(text)]

    def plan(self, text: str, marks: list[Mark]) -> list[Replacement]:
        return self._vault.plan_restoring(text)


Rewriter = Redaction | Restoring
