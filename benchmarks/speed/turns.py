"""Runs contenders in turns, each in a process of its own, so that they share no allocator and no peak memory.

A machine's speed drifts, so only figures from the same rounds can be compared.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import torch

# Workers are forked from a server that has done the slow imports, and has started no threads and no GPU.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["benchmarks.speed.command"])

Result = dict[str, Any]


def memory_mb(field: str = "VmHWM", process: int | str = "self") -> float:
    """Resident memory: by default its peak, and now with "VmRSS"."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def peak_memory(process: int | str = "self") -> Result:
    on_gpu = {"peak_gpu_mb": round(torch.cuda.max_memory_allocated() / 1e6)} if torch.cuda.is_initialized() else {}
    return {"peak_mb": round(memory_mb(process=process))} | on_gpu


class Clock:
    """A contender's end of the line. Only what it does between `start` and `stop` is timed."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.started = 0.0

    def start(self) -> Any:
        """Wait for a turn, and give its job."""
        self.connection.send("ready")
        job = self.connection.recv()
        self.started = time.perf_counter()
        return job

    def stop(self, amount: float, process: int | str = "self") -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.connection.send((amount, time.perf_counter() - self.started, peak_memory(process)))


Contender = Callable[[Clock], None]


def take_turns(contenders: Mapping[str, Contender], jobs: Sequence[str], rounds: int) -> dict[str, dict[str, Result]]:
    """By job and contender: the amount done per second in each round, its median, and the process's peak memory."""
    laps: dict[str, dict[str, list]] = {job: {name: [] for name in contenders} for job in jobs}
    with _started(contenders) as lines:
        for index in range(rounds):
            print(f"  round {index + 1} of {rounds}", file=sys.stderr)
            for job in jobs:
                for name in reversed(lines) if index % 2 else lines:
                    lines[name].send(job)
                    laps[job][name].append(_hear(name, lines[name]))
                    _hear(name, lines[name])  # that it is idle again
    return {job: {name: _summarise(own) for name, own in laps[job].items()} for job in jobs}


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process."""
    with ProcessPoolExecutor(1, _context, _quieten) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def _started(contenders: Mapping[str, Contender]) -> Iterator[dict[str, Connection]]:
    lines, workers = {}, []
    try:
        for name, contender in contenders.items():
            lines[name], theirs = _context.Pipe()
            worker = _context.Process(target=_serve, args=(contender, theirs))
            worker.start()
            workers.append(worker)
            theirs.close()
        for name, line in lines.items():
            _hear(name, line)
        yield lines
    finally:
        for worker in workers:
            worker.terminate()
            worker.join()


def _serve(contender: Contender, connection: Connection) -> None:
    _quieten()
    contender(Clock(connection))


def _quieten() -> None:
    from datasets import disable_progress_bars
    from transformers.utils import logging

    sys.stdout = sys.stderr  # standard output is for the tables
    disable_progress_bars()
    logging.disable_progress_bar()
    logging.set_verbosity_error()


def _hear(name: str, line: Connection) -> Any:
    try:
        return line.recv()
    except EOFError:
        raise RuntimeError(f"The process of {name!r} stopped. Its own error, if it had one, is above.") from None


def _summarise(laps: list[tuple[float, float, Result]]) -> Result:
    rates = [float(f"{amount / seconds:.4g}") for amount, seconds, _ in laps]
    amount, _, memory = laps[-1]
    return {"median": median(rates), "rounds": rates, "amount": amount} | memory
