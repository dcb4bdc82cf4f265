"""The pool of threads."""

import signal

from helpers import in_child

from dred.support.threads import in_parallel


def test_a_forked_worker_gets_threads_of_its_own():
    assert in_parallel(abs, [-1, -2]) == [1, 2]
    assert in_child(["--version"], lambda: (signal.alarm(20), in_parallel(abs, [-1, -2]))) == 0
