"""The processes that train one model together under `torchrun`."""

import atexit
import gc
import importlib
import os
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch import distributed as dist

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    """This process's place among them. Outside `torchrun` it is the only one."""

    device: torch.device
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: torch.device) -> "Ranks":
        """Join the process group that `torchrun` describes, or that the caller has set up."""
        if device.type == "cuda" and device.index is None:
            index = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
            device = torch.device("cuda", index)
        if not dist.is_available() or not (
            dist.is_initialized() or dist.is_torchelastic_launched()
        ):
            return cls(device)
        if device.type == "cuda":
            torch.cuda.set_device(device)
        if not dist.is_initialized():
            # DDP imports this, and its default arguments would then hold the group for ever.
            importlib.import_module("torch.distributed.nn.functional")
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
            atexit.register(_leave)
        return cls(device, dist.get_rank(), dist.get_world_size())

    def wrap(self, model: nn.Module) -> nn.Module:
        """The model, with its gradients averaged over the ranks."""
        return nn.parallel.DistributedDataParallel(model) if self.size > 1 else model

    def share(self, batch: slice) -> slice:
        """This rank's part of a batch."""
        rows = batch.stop - batch.start
        return slice(*(batch.start + rows * r // self.size for r in (self.rank, self.rank + 1)))

    def total(self, value: Tensor) -> float:
        """The sum of `value` over the ranks."""
        if self.size > 1:
            dist.all_reduce(value)
        return value.item()

    def first(self, value: T) -> T:
        """Rank 0's `value`, on every rank."""
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box)
        return box[0]

    def align_buffers(self, model: nn.Module) -> None:
        """Give every rank the running statistics of rank 0."""
        if self.size > 1:
            for buffer in model.buffers():
                dist.broadcast(buffer, 0)


def _leave() -> None:
    """Free the group. A thread of it that outlives the interpreter can abort the process."""
    gc.collect()  # DDP's wrappers lie in cycles, and hold the group too
    if dist.is_initialized():
        dist.destroy_process_group()
