"""The edits that come from no batch: those of a written policy, the searches, the draft, thresholds and corrections."""
