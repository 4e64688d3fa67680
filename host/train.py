"""`python -m host.train`, the same as `firenose train`."""

import sys

from host.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
