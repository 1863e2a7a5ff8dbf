#!/usr/bin/env python3
"""Times lusine beside its peers: `benches/run.py --help`."""

from compare.command import main

if __name__ == "__main__":
    raise SystemExit(main())
