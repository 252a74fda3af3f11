"""`map_in_processes`."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from clwe_spacy.core.processes import map_in_processes


def tag_with_process_id(item):
    return item, os.getpid()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_map_in_processes_returns_results_of_workers_in_order(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # the test runner may have threads
    items, process_ids = zip(*map_in_processes(tag_with_process_id, range(6), 2), strict=True)
    assert items == tuple(range(6)) and os.getpid() not in process_ids


def test_map_in_processes_does_not_fork_beside_another_thread():
    with ThreadPoolExecutor(1) as executor:
        results = executor.submit(map_in_processes, tag_with_process_id, range(3), 2).result()
    assert results == [(item, os.getpid()) for item in range(3)]
