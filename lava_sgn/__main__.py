"""`python -m lava_sgn`, which is also how `torchrun` starts training."""

from lava_sgn.cli.app import main

if __name__ == "__main__":
    main()
