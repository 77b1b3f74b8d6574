import random

from _caveat.variations import in_fork


def test_a_fork_draws_the_random_numbers_that_its_parent_would():
    random.seed(7)
    assert in_fork(random.random) == random.random()
