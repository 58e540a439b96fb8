"""Mistakes that a check recognises from their symptom alone, without running a mutant."""

STALE_FOR_WORKER = "each worker kept its own copy of the topics' counts for a sweep"
REUSED_IN_SWEEP = "a sweep reused a fixed pool of uniform numbers"
DOCUMENTS_CUT_SHORT = "only the start of a long document were redrawn"
COUNT_OVERFLOWS = "a count overflowed its integer type"
