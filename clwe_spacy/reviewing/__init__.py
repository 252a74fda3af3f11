"""The review page, and `teach`, which serves it with a model that is refitted after each decision."""
