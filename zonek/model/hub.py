"""Publishes a model as a repo that loads by itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import HfApi

from .model_card import write_model_card


class PushError(OSError):
    pass


@contextmanager
def _pushing(repo_id: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's errors and those of its transport share no base class
        raise PushError(
            f"Nothing was pushed to {repo_id}: {error}\nCheck the name, the network and `hf auth login`. A saved "
            "model can be pushed with zonek.load_model(FOLDER).push_to_hub(NAME)."
        ) from error


def open_repo(repo_id: str, *, private: bool | None, token: str | bool | None) -> str:
    """The full name of the repo. It is private unless `private` is False, as a lexicon holds the user's own words."""
    hub, private = HfApi(token=token), private is not False
    with _pushing(repo_id):
        repo_id = hub.create_repo(repo_id, private=private, exist_ok=True).repo_id
        info = hub.model_info(repo_id) if private else None
    if info is not None and info.private is False:
        raise PushError(
            f"{repo_id} exists and is public, and the model holds any dictionaries that it was given. To publish it, "
            "say so: --hub_private_repo false, or private=False."
        )
    return repo_id


def upload_model(
    model: Any,
    repo_id: str,
    *,
    token: str | bool | None = None,
    revision: str | None = None,
    tags: list[str] | None = None,
    max_shard_size: int | str = "50GB",
    safe_serialization: bool = True,  # taken for older calls: weights are always safetensors
    **commit_options: Any,
) -> Any:
    """Weights, code, processor and card, in one commit."""
    if model.processor is None:
        raise ValueError("The repo would not load without a processor. Set `model.processor` first.")
    hub = HfApi(token=token)
    with TemporaryDirectory() as folder:
        model.save_pretrained(folder, max_shard_size=max_shard_size)
        write_model_card(model.config, folder, repo_id, tags or ())
        with _pushing(repo_id):
            if revision is not None and not revision.startswith("refs/pr"):
                hub.create_branch(repo_id, branch=revision, exist_ok=True)
            return hub.upload_folder(repo_id=repo_id, folder_path=folder, revision=revision, **commit_options)
