"""Collectives over the ranks of `torch.distributed`. Without a process group there is one rank."""

from collections.abc import Sequence

import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel


def get_rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def get_world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def get_local_shard[Item](items: Sequence[Item]) -> Sequence[Item]:
    """Return this rank's part of `items`, which all ranks hold. It may be empty."""
    return items[get_rank() :: get_world_size()]


def all_reduce_sum(tensor: Tensor) -> None:
    """Replace `tensor` with its sum over all ranks."""
    if dist.is_initialized():
        dist.all_reduce(tensor)


def all_gather_lists[Item](items: list[Item]) -> list[Item]:
    """Return the concatenation of each rank's `items`."""
    if not dist.is_initialized():
        return items
    shards: list[list[Item]] = [[] for _ in range(get_world_size())]
    dist.all_gather_object(shards, items)
    return [item for shard in shards for item in shard]


def wrap_data_parallel(module: nn.Module) -> nn.Module:
    """Return a module whose backward pass averages the gradients over all ranks."""
    if not dist.is_initialized():
        return module
    # A shard without pairs does not use the pair scorer.
    return DistributedDataParallel(module, find_unused_parameters=True, broadcast_buffers=False)
