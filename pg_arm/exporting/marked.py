"""Marking where the network lies in an exported graph, so that `calibrate` can find it again."""

from typing import Any

import torch

ENTRY, EXIT = "network_entry", "network_exit"


class Marked(torch.nn.Module):
    """Adds 0 before the network and multiplies by 1 after it. Those two numbers are weights, and
    weights alone keep their names when the graph is simplified."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        self.register_buffer(ENTRY, torch.zeros(()))
        self.register_buffer(EXIT, torch.ones(()))

    def forward(self, observation: torch.Tensor) -> Any:
        return self.network(observation + self.get_buffer(ENTRY)) * self.get_buffer(EXIT)
