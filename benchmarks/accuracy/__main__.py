import sys

from benchmarks.accuracy.command import main
from zonek.cli import plain_errors

if __name__ == "__main__":
    with plain_errors():
        main(sys.argv[1:])
