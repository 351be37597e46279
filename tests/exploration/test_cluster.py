"""A real scheduler and two worker processes, all on loopback."""

import json
import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import visuomotor as vm

distributed = pytest.importorskip("distributed")


def test_a_sweep_outlives_one_of_two_workers(tmp_path, start, tally, wait_until):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    loopback += ["--scheduler-file", found := tmp_path / "scheduler.json"]
    start("-m", "distributed.cli.dask_scheduler", *loopback, "--port", 0, **quiet)
    node = ["-m", "distributed.cli.dask_worker", *loopback, "--nthreads", 1, "--local-directory", tmp_path]
    # Under a nanny, which is dask's default, the worker is a daemon process.
    doomed, _ = start(*node, "--no-nanny", **quiet), start(*node, **quiet)
    wait_until(lambda: found.exists() and found.read_text().endswith("}"))
    address = json.loads(found.read_text())["address"]
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        nodes = set(client.run(os.getpid).values())

    (offset := tmp_path / "offset.txt").write_text("100")
    spec = {
        "protocol": "ishigami",
        "findings": [],
        "set": {
            "protocol.pause": 0.2,
            "protocol.offset": offset,
            "protocol.fault": "diverge",
            "protocol.beyond": 0,
        },
        "grid": {"protocol.count": range(20), "protocol.x": [0, 1]},
    }
    with ThreadPoolExecutor() as thread:
        sweeping = thread.submit(vm.sweep, spec, scheduler=address)
        wait_until(lambda: tally() or sweeping.done())
        # The workers have their own copies, as they must without a shared disk.
        offset.unlink()
        wait_until(
            lambda: sweeping.done() or min(Counter(parent for _, parent in tally())[pid] for pid in nodes) > 1
        )
        assert not sweeping.done(), sweeping.exception()
        doomed.kill()
        table = sweeping.result()
    assert table["status"].tolist() == ["ok", "failed"] * 20
    assert table["doubled"][::2].tolist() == [2 * (100 + count) for count in range(20)]
    # The cluster keeps nothing running for a client that has left.
    wait_until(lambda: not any(psutil.pid_exists(pid) for pid, parent in tally() if parent != doomed.pid))


def test_a_bad_address_is_refused():
    for address in ("", "nonsense://127.0.0.1:1"):
        with pytest.raises(vm.InputError, match="scheduler"):
            vm.sweep({"protocol": "ishigami"}, scheduler=address)
