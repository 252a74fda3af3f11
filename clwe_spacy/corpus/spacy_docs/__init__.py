"""Records to spaCy Docs and back: tokenising, dialogue context, DocBin."""
