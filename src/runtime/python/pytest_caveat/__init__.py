"""Leaves out the tests that cannot see a change. `caveat verify` carries a copy of this package.

PYTEST_DONT_REWRITE: it may be imported before pytest starts, and pytest would warn of that.
"""
