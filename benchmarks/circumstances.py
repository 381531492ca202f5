"""What a recorded figure depends on, besides the benchmark's own settings."""

import platform
import subprocess
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import torch

ROOT = Path(__file__).parents[1]
PACKAGES = ("torch", "transformers", "onnxruntime")


def circumstances() -> dict[str, Any]:
    features = torch.cpu.get_capabilities()
    # The benchmarks' own records and pages change as they run, and do not make the code dirty.
    commit, changes = _git("rev-parse", "--short", "HEAD"), _git("status", "--porcelain", "--", "*.py")
    return {
        "commit": commit + "-dirty" * bool(changes),
        "hardware": {
            "cpu": features.get("cpu_name") or platform.machine(),
            "threads": torch.get_num_threads(),
            "instructions": [name for name, has in features.items() if has is True and name.endswith(("bf16", "vnni"))],
            "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        },
        "versions": {found.name: found.version for name in PACKAGES for found in distributions(name=name)},
    }


def _git(*arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()
