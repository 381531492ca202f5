"""Tiny random encoders and a toy corpus, so that every test runs offline and in seconds."""

import json
import os
import random
import socket
import subprocess
import sys
from pathlib import Path

import pytest

os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("ZONEK_TEST_GPU", "")

ROOT = Path(__file__).parents[1]
ARCHITECTURES = ["lexicon_gat", "global_pointer"]
NAMES = {
    "PER": ["林禾", "许舟", "陆青禾", "高雄"],
    "LOC": ["青岛", "南京", "海口", "沪"],
    "ORG": ["云杉公司", "星澜社"],
}
FRAMES = ["{PER}到了{LOC}。", "{PER}在{ORG}工作！", "我们明天去{LOC}", "{ORG}迁往{LOC}，{PER}也去了。", "今天下雨。"]
WORDS = (
    "青岛 50 ns\n南京 90 ns\n海口 30 ns\n海南 60 ns\n公司 900 n\n"
    "明天 400 t\n工作 800 v\n我们 999 r\n去 500 v\n林禾 2 nr\n"
)


def toy_example(rng):
    text, entities = "", []
    for index, part in enumerate(rng.choice(FRAMES).replace("}", "{").split("{")):
        word = rng.choice(NAMES[part]) if index % 2 else part
        if index % 2:
            entities.append({"start": len(text), "end": len(text) + len(word), "label": part})
        text += word
    return {"text": text, "entities": entities}


@pytest.fixture(scope="session")
def examples():
    rng = random.Random(0)
    return [toy_example(rng) for _ in range(160)]


@pytest.fixture(scope="session")
def write_examples():
    def write(path, examples):
        Path(path).write_text("".join(json.dumps(example, ensure_ascii=False) + "\n" for example in examples), "utf-8")
        return str(path)

    return write


@pytest.fixture(scope="session")
def train_file(tmp_path_factory, examples, write_examples):
    return write_examples(tmp_path_factory.mktemp("data") / "train.jsonl", examples)


@pytest.fixture(scope="session")
def dictionary(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "words.txt"
    path.write_text(WORDS, "utf-8")
    return str(path)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A two-layer BERT laid out as bert-base-chinese is, with its old names for the LayerNorm weights."""
    import torch
    from safetensors.torch import save_file
    from transformers import BertConfig, BertForMaskedLM

    folder = tmp_path_factory.mktemp("encoder")
    characters = sorted(
        set("".join([*FRAMES, WORDS, *map("".join, NAMES.values())]).lower() + 'abcxyz"-.医院大学') - set(" \n")
    )
    vocabulary = ["[PAD]", "[unused1]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", "utf-8")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(vocabulary), max_position_embeddings=128, initializer_range=0.1, **sizes)
    config.save_pretrained(folder)
    torch.manual_seed(0)
    weights = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value
        + 0.02 * torch.randn_like(value)
        for name, value in BertForMaskedLM(config).state_dict().items()
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return str(folder)


@pytest.fixture(scope="session", params=ARCHITECTURES)
def architecture(request):
    return request.param


@pytest.fixture(scope="session")
def small_head():
    return {
        "lexicon_gat": {"lstm_size": 16, "gat_size": 8, "word_size": 8},
        "global_pointer": {"pointer_size": 16, "pinyin_size": 8, "word_size": 8},
    }


@pytest.fixture(scope="session")
def build(encoder, examples, dictionary, small_head):
    """build(architecture, **options) gives a new, seeded model in eval mode, and its processor."""
    import torch

    from zonek import create_model

    def build(architecture, examples=examples, encoder=encoder, **options):
        torch.manual_seed(0)
        options = {"use_jieba": False, "lexicon": [dictionary]} | small_head[architecture] | options
        model, processor = create_model(examples, encoder, architecture=architecture, **options)
        return model.eval(), processor

    return build


@pytest.fixture(scope="session")
def train_flags(encoder, train_file, dictionary, small_head):
    """train_flags(architecture, output_dir, **flags) gives the arguments of a quick `zonek train` in fp32."""

    def train_flags(architecture, output_dir, **flags):
        usual = {"architecture": architecture, "output_dir": output_dir, "model_name_or_path": encoder}
        usual |= {"train_file": train_file, "lexicon": dictionary, "use_jieba": False, "bf16": False}
        usual |= {"learning_rate": 3e-3, "head_learning_rate": 1e-2, "num_train_epochs": 1, "disable_tqdm": True}
        given = usual | small_head[architecture] | flags
        return [part for name, value in given.items() if value is not None for part in (f"--{name}", str(value))]

    return train_flags


@pytest.fixture(scope="session")
def trained_models(train_flags, tmp_path_factory):
    """By architecture, the folder of a model that has learnt the toy corpus. Copy it before changing it."""
    from zonek.cli import main

    folders = {name: tmp_path_factory.mktemp(name) / "model" for name in ARCHITECTURES}
    for name, folder in folders.items():
        main(["train", *train_flags(name, folder, num_train_epochs=16, save_steps=48)])
    return folders


@pytest.fixture(scope="session")
def trained(trained_models, architecture):
    return trained_models[architecture]


@pytest.fixture(scope="session")
def run_python(tmp_path_factory):
    """run_python(*arguments, processes=1, **environment) runs a new interpreter, and gives its standard output."""

    def run_python(*arguments, processes=1, **environment):
        launcher = []
        if processes > 1:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            launcher = f"-m accelerate.commands.launch --multi_gpu --num_processes {processes} --num_machines 1".split()
            launcher += f"--mixed_precision no --main_process_ip 127.0.0.1 --main_process_port {port}".split()
            environment["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)  # loopback
        home = tmp_path_factory.mktemp("process")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ACCELERATE_")}
        environment = inherited | {"PYTHONPATH": str(ROOT), "HF_HOME": str(home)} | environment
        command = [sys.executable, *launcher, *map(str, arguments)]
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, input="", timeout=600)
        assert done.returncode == 0, done.stderr[-4000:]
        return done.stdout

    return run_python


@pytest.fixture
def refusal(capsys):
    """refusal(*arguments) gives the one message with which the `zonek` command exits."""
    from zonek.cli import main

    def refusal(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        assert str(stop.value.code).startswith("zonek: error: ")
        return stop.value.code

    return refusal
