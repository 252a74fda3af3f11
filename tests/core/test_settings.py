from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

from clwe_spacy import ClweError
from clwe_spacy.core.errors import import_optional
from clwe_spacy.core.settings import make_bounded_field, override_settings


@dataclass(frozen=True)
class Settings:
    epochs: int = make_bounded_field(14, ge=1)
    switch: float = make_bounded_field(0.4, ge=0, le=1)
    learning_rate: float = 0.1
    decay: bool = True
    window: float | None = make_bounded_field(None, gt=0)
    side: Literal["left", "right"] = "left"
    tiers: tuple[str, ...] = ()


def test_override_settings_converts_values():
    changes = {"epochs": np.int64(3), "switch": ".5", "learning_rate": "1e-3", "decay": "False", "tiers": ["a"]}
    assert override_settings(Settings(window=2), changes | {"window": None}) == Settings(
        3, 0.5, 0.001, False, tiers=("a",)
    )


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("switch", "7", "less than or equal to 1"),
        ("learning_rate", "inf", "finite"),
        ("learning_rate", float("nan"), "finite"),
        ("epochs", 2.9, "integer"),
        ("epochs", "2.9", "integer"),
        ("epochs", 0, "greater than or equal to 1"),
        ("decay", "perhaps", "boolean"),
        ("window", -1, "greater than 0"),
        ("side", "up", "'left' or 'right'"),
        ("colour", 1, "The settings are: epochs"),
    ],
)
def test_override_settings_rejects_invalid_values(name, value, reason):
    with pytest.raises(ClweError, match=f"{name}.*{reason}"):
        override_settings(Settings(), {name: value})


def test_import_optional_error_names_extra():
    with pytest.raises(ClweError, match=r"^this needs the package absent\. .*pip install '\.\[train\]'$"):
        import_optional("absent.module", "train")


@pytest.mark.slow
def test_seed_torch_restores_state_without_touching_gpu(monkeypatch):
    from clwe_spacy.core.devices import find_device, seed_torch

    torch = pytest.importorskip("torch")
    for name in ("device_count", "get_rng_state", "manual_seed_all", "_lazy_init"):
        monkeypatch.setattr(torch.cuda, name, lambda *_: pytest.fail("a GPU was touched"))
    before = torch.get_rng_state()
    with seed_torch(3, find_device("cpu")):
        assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(3))
    assert torch.equal(before, torch.get_rng_state())
