"""zonek demo"""

import argparse
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from zonek.cli.highlight import highlight, wants_colour
from zonek.cli.reading import use_utf8_output

NEW_SENTENCES = (
    "我曾在高雄住过几天",
    "演员高雄在新片里饰演一位船长。",
    "沈知遥去年从浙江大学毕业，现在在华为做测试。",
    "下周陆一鸣要从兰州坐火车去敦煌。",
    "成都银行和星澜科技在重庆签了合作协议。",
)


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="zonek demo",
        description="Train on the bundled sample, then tag a few new sentences. Other flags go to `zonek train`.",
        allow_abbrev=False,
    )
    parser.add_argument("--output_dir", "--output-dir", default="zonek-demo", help="Default: zonek-demo.")
    args, flags = parser.parse_known_args(argv)
    use_utf8_output()

    from zonek.cli import train
    from zonek.model.modeling_zonek import load_model
    from zonek.model.pipeline_zonek import ZonekPipeline

    if Path(args.output_dir, "config.json").exists() and "--overwrite_output_dir" not in flags:
        print(f"{args.output_dir} already holds a model, so it is scored. --overwrite_output_dir trains again.")
        flags = ["--do_eval", *flags]
    else:
        print("Training on a small model-labelled sample. The held-out F1 says little about real text.", flush=True)
    sample = str(files("zonek.data") / "sample.jsonl")
    recipe = ["--num_train_epochs", "3", "--learning_rate", "5e-5", "--validation_fraction", "0.15"]
    train.main(["--train_file", sample, "--output_dir", args.output_dir, *recipe, *flags])
    ner = ZonekPipeline(load_model(args.output_dir))
    print()
    for text, spans in zip(NEW_SENTENCES, ner.find_spans(NEW_SENTENCES), strict=True):
        print(highlight(text, spans, ner.processor.labels, colour=wants_colour()))
