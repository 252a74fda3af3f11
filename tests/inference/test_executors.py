"""The shard executors. Each Dask cluster is started here, on the loopback address."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from clwe_spacy import ClweError, annotate
from clwe_spacy.classification.models.inputs import TextInputs
from clwe_spacy.core import processes
from clwe_spacy.encoders.threads import get_thread_count
from clwe_spacy.inference import dask_executor, executors
from clwe_spacy.inference.dask_executor import DaskExecutor
from clwe_spacy.inference.executors import ProcessExecutor

LOOPBACK_OPTIONS = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
requires_fork = pytest.mark.skipif(sys.platform != "linux", reason="the patch reaches the workers by forking")


@pytest.fixture
def distributed():
    return pytest.importorskip("distributed")


def get_blas_thread_counts():
    return {library["num_threads"] for library in threadpool_info()}


@requires_fork
def test_process_executor_limits_threads_in_workers_only(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(executors, "classify_shard", lambda *_: get_blas_thread_counts() | {get_thread_count()})
    with threadpool_limits(2):
        parent_counts = get_blas_thread_counts()
        with ProcessExecutor([], 1) as executor:
            assert executor.submit(TextInputs()).result() == {1}
        assert get_blas_thread_counts() == parent_counts


@requires_fork
def test_process_executor_reports_dead_worker(monkeypatch):
    monkeypatch.setattr(executors, "classify_shard", lambda *_: os._exit(1))
    with pytest.raises(ClweError, match="worker process died"), ProcessExecutor([], 1) as executor:
        executor.submit(TextInputs()).result()


def test_process_executor_caps_workers_on_windows(monkeypatch):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    with ProcessExecutor([], 128) as executor:
        assert executor.worker_count == 61


@pytest.mark.slow
def test_dask_executor_times_out_without_workers(distributed, monkeypatch, caplog):
    monkeypatch.setattr(dask_executor, "_POLL_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(dask_executor, "_NO_WORKER_TIMEOUT_SECONDS", 0)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK_OPTIONS) as cluster,
        DaskExecutor([], cluster.scheduler_address) as executor,
    ):
        assert "has no workers; waiting" in caplog.text
        with pytest.raises(ClweError, match="no workers.*dask worker tcp"):
            executor.submit(TextInputs()).result()


@pytest.mark.slow
def test_dask_executor_sends_models_to_late_worker_and_removes_them(distributed, toy, toy_model):
    def iter_records_then_scale():
        yield from toy.records("fr", 2500)
        cluster.scale(1)

    with distributed.LocalCluster(n_workers=0, processes=False, protocol="tcp://", **LOOPBACK_OPTIONS) as cluster:
        records = list(annotate(iter_records_then_scale(), toy_model, scheduler=cluster.scheduler_address))
    assert records == list(annotate(toy.records("fr", 2500), toy_model, workers=1))
    assert not dask_executor._models_by_job


@pytest.mark.slow
def test_dask_cluster_stays_usable_after_failed_and_killed_clients(distributed, tmp_path):
    (tmp_path / "clwe_spacy.py").write_text("raise ModuleNotFoundError(\"No module named 'clwe_spacy'\")")
    hide_package = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); sys.modules.pop('clwe_spacy', None)"
    killed_client = """
import os, sys
from clwe_spacy.inference.dask_executor import DaskExecutor, TextInputs
with DaskExecutor([], sys.argv[1]) as executor:
    executor.submit(TextInputs())
    os._exit(0)
"""
    with distributed.LocalCluster(n_workers=0, **LOOPBACK_OPTIONS) as cluster, distributed.Client(cluster) as client:
        address, plugins = cluster.scheduler_address, set(cluster.scheduler.worker_plugins)
        subprocess.run([sys.executable, "-c", killed_client, address], check=True)
        cluster.scale(1)
        client.wait_for_workers(1, timeout=120)
        client.run(exec, hide_package, {})
        with pytest.raises(ClweError, match="worker lacks a package.*clwe_spacy"), DaskExecutor([], address):
            pass
        assert set(cluster.scheduler.worker_plugins) == plugins
        assert client.submit(os.getpid).result() != os.getpid()
