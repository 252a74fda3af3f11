"""The Record type, its typed fields, the text that models read, and dialogue context."""
