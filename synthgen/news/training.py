"""The training loop of the small networks that read text."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn

HELD_OUT = 0.15
PATIENCE = 3  # epochs without a better held-out loss


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Leaves the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def train(
    network: nn.Module, loss: Callable[[np.ndarray], Tensor], examples: int, epochs: int, rate: float = 3e-3
) -> None:
    """Minimises the loss of batches of example numbers. The last examples are held out, and choose the epoch kept."""
    fitted = examples - max(int(examples * HELD_OUT), 1)
    size, held_out = int(np.clip(fitted // 32, 8, 256)), np.arange(fitted, examples)
    optimiser = torch.optim.AdamW(network.parameters(), rate)
    best, kept, waited = np.inf, deepcopy(network.state_dict()), 0
    for _ in range(epochs):
        network.train()
        for batch in torch.randperm(fitted).split(size):
            optimiser.zero_grad()
            loss(batch.numpy()).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            found = sum(loss(batch).item() * len(batch) for batch in batches(held_out))
        if found < best:
            best, kept, waited = found, deepcopy(network.state_dict()), 0
        elif (waited := waited + 1) == PATIENCE:
            break
    network.load_state_dict(kept)


def batches(items: np.ndarray, size: int = 512) -> list[np.ndarray]:
    return np.split(items, range(size, len(items), size))
