"""Python imports this at the start of each process of a run, as it is first on PYTHONPATH."""

from _caveat import boot

boot.start()
