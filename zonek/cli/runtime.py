"""Process-wide settings, which a command may make and a library may not."""

import ctypes
import os
import platform

import torch
from transformers.utils import logging as transformers_logging

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def prepare_process() -> None:
    transformers_logging.disable_progress_bar()  # of loading and saving weights, which take a moment
    launched_alone = "ACCELERATE_MIXED_PRECISION" in os.environ and "WORLD_SIZE" not in os.environ
    if launched_alone and os.environ.get("OMP_NUM_THREADS") == "1":
        # `accelerate launch` assumes a GPU and leaves one thread for the CPU.
        cores = torch.cpu.get_capabilities()["num_physical_cores"]
        torch.set_num_threads(min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores)
    if platform.libc_ver()[0] == "glibc":
        # glibc hands each large tensor back to the kernel, which clears it again a step later: a sixth of a CPU step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def leave_process_group() -> None:
    """Else a thread of gloo's may still be at work while Python shuts down, which aborts the process.

    Not for after an error: leaving can wait for the other processes, which the launcher stops only once this one ends.
    """
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
