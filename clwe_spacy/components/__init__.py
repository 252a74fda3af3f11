"""spaCy factories, pipes, readers and scorers. spaCy imports this package at every start: keep it empty."""
