"""zonek convert FILE [--to doccano|label-studio]"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from zonek.cli.reading import add_read_arguments, read_options, use_utf8_output
from zonek.data import ReadOptions
from zonek.data.reading import read_source
from zonek.data.report import Report
from zonek.data.writing import WRITERS


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="zonek convert", description="Write a labelled file, in any supported format, to standard output."
    )
    parser.add_argument("file", metavar="FILE", help="a file, a zip archive or a folder")
    parser.add_argument("--to", choices=WRITERS, default="jsonl", help="the format to write (default: jsonl)")
    add_read_arguments(parser)
    args = parser.parse_args(argv)

    report = Report(args.file, ReadOptions(**read_options(args)))
    examples = read_source(Path(args.file), report)
    report.log()
    use_utf8_output()
    sys.stdout.writelines(line + "\n" for line in WRITERS[args.to](examples))
    sys.stdout.flush()
