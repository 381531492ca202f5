"""zonek export MODEL OUT"""

import argparse
from collections.abc import Sequence


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="zonek export", description="Write a folder that `predict` and `evaluate` run on ONNX Runtime."
    )
    parser.add_argument("model", metavar="MODEL", help="A model's folder or Hub name.")
    parser.add_argument("out", metavar="OUT", help="A new or empty folder.")
    parser.add_argument("--int8", action="store_true", help="Smaller and faster on a CPU, with slightly other scores.")
    parser.add_argument("--overwrite", action="store_true", help="Replace an earlier export in OUT.")
    args = parser.parse_args(argv)

    from zonek.cli.runtime import prepare_process
    from zonek.export.writing import export_onnx

    prepare_process()
    result = export_onnx(args.model, args.out, int8=args.int8, overwrite=args.overwrite)
    print(
        f"On {result.texts} sample texts, the export finds {result.entities - result.dropped} of the model's "
        f"{result.entities} entities and {result.added} others. Its logits are within {result.error:.2%}."
    )
    print(f"The export is in {args.out}")
