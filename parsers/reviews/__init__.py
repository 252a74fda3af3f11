"""Review corpora: Amazon CSD and SemEval."""
