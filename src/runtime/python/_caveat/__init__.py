"""caveat's side of a run of tests. It reads one plan, and reports through one file of events.

Every process of a run imports `boot`, so that and what it imports keep to the modules that Python
has loaded anyway. No module does any work when it is imported.

PYTEST_DONT_REWRITE: it is imported before pytest starts, and pytest would warn of that.
"""
