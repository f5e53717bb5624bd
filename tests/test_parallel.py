from functools import partial

import pytest

from diastrata import parallel


def test_threads_give_results_in_order_and_stay_only_a_few_ahead():
    started = []

    def task(number):
        started.append(number)
        return number

    for place, result in enumerate(parallel.on_threads(partial(task, number) for number in range(100))):
        assert result == place and len(started) <= place + 1 + 2 * parallel.MOST_THREADS
    assert len(started) == 100


def test_a_tasks_error_is_raised_where_its_result_is_wanted():
    with pytest.raises(ZeroDivisionError):
        list(parallel.on_threads([lambda: 1, lambda: 1 / 0]))
