"""Selection of texts to label, label error detection, and learning curves."""
