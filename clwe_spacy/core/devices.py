"""Torch device selection and seeding. Importing this module does not import torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from clwe_spacy.core.errors import ClweError, import_optional

if TYPE_CHECKING:
    import torch


def find_device(name: str) -> torch.device:
    """Return the torch device `name`, or raise ClweError if a tensor cannot be allocated on it."""
    torch = import_optional("torch", "train")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise ClweError(f"torch cannot use device={name!r} ({reason}). Use the device cpu.") from error
    return device


@contextmanager
def seed_torch(seed: int, device: torch.device | str = "cpu") -> Iterator[None]:
    """Seed torch on the CPU and on `device` within the context, and restore the previous random state afterwards.

    `torch.manual_seed` is avoided because it seeds every GPU, and saving their states would initialise each one.
    """
    torch = import_optional("torch", "train")
    with ExitStack() as exit_stack:
        exit_stack.callback(torch.set_rng_state, torch.get_rng_state())
        torch.default_generator.manual_seed(seed)
        if (target := torch.device(device)).type != "cpu":
            backend = torch.get_device_module(target)
            exit_stack.callback(backend.set_rng_state, backend.get_rng_state(target), target)
            backend.set_rng_state(torch.Generator(target).manual_seed(seed).get_state(), target)
        yield
