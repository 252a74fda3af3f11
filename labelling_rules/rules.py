"""A rule set: rules, their parameters, and the function that applies them to records."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, make_dataclass, replace
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.core.settings import override_settings
from clwe_spacy.records.record import Record
from labelling_rules.interface import Rule, Rules
from labelling_rules.ledger import Ledger

_CHECKED_TYPES = (bool, int, float, str, list, tuple, set)  # a default of another type, such as None, allows any value


@dataclass(frozen=True)
class RuleSet(Rules):
    """Rules with their parameters. `apply` runs them on single records, or on whole dialogues if `needs_dialogue`."""

    apply: Callable[[Iterable[Record], RuleSet, Ledger], Iterator[Record]]
    parameters: Mapping[str, Any] = field(default_factory=dict)
    needs_dialogue: bool = False

    def with_parameters(self, **parameters: Any) -> RuleSet:
        """Return a copy with other `parameters`, each converted to the type of its default. `inf` removes a limit."""
        if not parameters:
            return self
        if unknown_names := [name for name in parameters if name not in self.parameters]:
            names = ", ".join(self.parameters) or "none"
            raise ClweError(f"the rule set {self.name} has no parameter {unknown_names[0]!r}. It has: {names}.")
        defaults = {
            name: self.parameters[name]
            for name, value in parameters.items()
            if isinstance(self.parameters[name], _CHECKED_TYPES)
            and not (isinstance(value, float) and value == math.inf)
        }
        fields = [(name, list if isinstance(value, tuple | set) else type(value)) for name, value in defaults.items()]
        settings = make_dataclass("Parameters", fields)(**defaults)
        converted_values = vars(override_settings(settings, {name: parameters[name] for name in defaults}))
        return replace(self, parameters={**self.parameters, **parameters, **converted_values})

    def with_rule(self, rule: Rule, *, first: bool = True, **parameters: Any) -> RuleSet:
        """Return a copy with `rule` and its `parameters` added, before the other rules if `first` and else after."""
        rules = (rule, *self.rules) if first else (*self.rules, rule)
        return replace(self, rules=rules, parameters={**self.parameters, **parameters})
