"""Nothing is lost, and nothing stale is used."""

import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import pandas as pd
import psutil
import pytest
import tomli_w

import visuomotor as vm
from visuomotor.exploration import runs
from visuomotor.exploration.design import Design
from visuomotor.exploration.digests import digest
from visuomotor.exploration.spec import SweepSpec
from visuomotor.protocols.runner.registry import load_plugins


def counts(n, **more):
    return {"protocol": "ishigami", "findings": [], "grid": {"protocol.count": list(range(n))}, **more}


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("visuomotor.storage.results.write_report", lambda *arguments, **options: None)


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill -9", "full disk"])
def test_the_same_command_goes_on(stop, tmp_path, plugin, start, tally, wait_until, no_report):
    spec, out = tmp_path / "spec.toml", tmp_path / "results" / "spec"
    spec.write_text(tomli_w.dumps(counts(30, set={"protocol.pause": 0.05})))

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if stop == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))

    command = ["-B", "-m", "visuomotor", "sweep", spec, "--plugin", plugin, "--jobs", 1]
    first = start(
        *command, cwd=tmp_path, preexec_fn=prepare, process_group=0, stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: len(tally()) > 5 or first.poll() is not None)
    if stop != "full disk":
        os.killpg(first.pid, signal.SIGINT if stop == "Ctrl-C" else signal.SIGKILL)
    errors = first.communicate()[1]
    assert "Traceback" not in errors
    if stop != "kill -9":
        assert errors.replace("Protocols may print.\n", "").strip().count("\n") == 0
        assert "goes on from here" in errors and (stop == "Ctrl-C" or first.returncode == 2)
    assert first.returncode and not (out / "results.csv").exists()
    wait_until(lambda: not is_running(tally()[0][0]))

    table = vm.sweep(spec, out=out, jobs=1)
    assert 0 < table.attrs["runs_made"] < 30 and len(tally()) <= 33
    assert set(table["status"]) == {"ok"}
    assert pd.read_csv(out / "results.csv")["doubled"].tolist() == [2 * count for count in range(30)]


def test_extending_runs_only_new_points_and_shards_are_gathered(tmp_path, tally, no_report):
    assert vm.sweep(counts(7), out=tmp_path / "out", shard="1/2", jobs=1)["protocol.count"].tolist() == [
        0,
        2,
        4,
        6,
    ]
    assert vm.sweep(counts(7), out=tmp_path / "out", shard="0/2", jobs=1)["protocol.count"].tolist() == [
        1,
        3,
        5,
    ]
    assert not (tmp_path / "out" / "results.csv").exists()
    assert vm.sweep(counts(7), out=tmp_path / "out")["doubled"].tolist() == list(range(0, 14, 2))
    assert len(tally()) == 7

    wider = counts(8)
    wider["grid"]["protocol.x"] = [0, 1]
    plan = vm.sweep(wider, out=tmp_path / "out", dry_run=True, jobs=1).iloc[0]
    assert (plan["runs"], plan["finished"], plan["compiles"], len(tally())) == (16, 7, 0, 7)
    assert len(vm.sweep(wider, out=tmp_path / "out", jobs=1)) == len(tally()) == 16
    (earlier,) = tmp_path.glob("out/earlier/*")
    assert len(vm.open_result(earlier).tables["results"]) == 7


def test_a_dry_run_times_a_run_and_writes_nothing(tmp_path):
    plan = vm.sweep(
        counts(100, set={"protocol.pause": 0.1}), out=tmp_path / "out", dry_run=True, jobs=2
    ).iloc[0]
    assert plan["seconds_a_run"] >= 0.1 and plan["estimated_s"] == pytest.approx(50 * plan["seconds_a_run"])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("shard", ["3/2", "1/0", "0/0", "1", "-1/2", "a/b"])
def test_a_bad_shard_is_refused(shard, tmp_path):
    with pytest.raises(vm.InputError, match="I/N"):
        vm.sweep(counts(2), out=tmp_path, shard=shard)


def test_other_folders_are_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(vm.InputError, match="not a visuomotor result"):
        vm.sweep(counts(2), out=tmp_path)
    vm.sweep(counts(1), out=tmp_path / "out", shard="2/2")
    with pytest.raises(vm.InputError, match="--overwrite"):
        vm.sweep({"protocol": "line"}, out=tmp_path / "out")


def test_a_runs_key_follows_values_data_and_code_and_nothing_else(tmp_path, plugin, monkeypatch):
    def key(file="a.txt", **more):
        spec = SweepSpec.of(counts(1) | {"set": {"protocol.offset": tmp_path / file}} | more)
        design = Design(spec)
        return runs.Exploration(spec, design.space).key(next(design.runs()))

    def edited(old, new):
        assert old in plugin.read_text()
        (tmp_path / "edited.py").write_text(plugin.read_text().replace(old, new))
        load_plugins([tmp_path / "edited.py"])
        return key()

    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("1")
    first = key()
    assert key("b.txt") == key(time_limit=5) == edited("import os\n", "import os\nGRID = [1, 2]\n") == first
    others = [key(seeds=[2]), key(grid={"protocol.count": [1]}), key(findings="all"), key(findings=["shift"])]
    others += [
        edited("return 7, 0.1", "return 7, 0.2"),
        edited('["outcome"].iloc[0]', '["x"].iloc[0]'),
        edited("np.sin(p.y)", "np.cos(p.y)"),
        edited('param(0.0, "Third"', 'param(1.0, "Third"'),
    ]
    load_plugins([plugin])
    (tmp_path / "b.txt").write_text("2")
    others.append(key("b.txt"))
    monkeypatch.setattr(runs, "package_digest", lambda: "another version")
    assert len({first, *others, key()}) == len(others) + 2


def test_a_users_class_is_followed_into_members_of_any_name():
    def owning(**members):
        return digest(type("Own", (), {"__module__": "own", **members}))

    assert owning(model_gain=1) == owning(model_gain=1) != owning(model_gain=2)
    assert owning(gains=MappingProxyType({"a": 1})) != owning(gains=MappingProxyType({"a": 2}))


def test_faults_fail_their_own_point_and_can_be_retried(tmp_path, tally, monkeypatch):
    faults = ["diverge", "bug", "hang", "crash", "none"]
    spec = {"protocol": "ishigami", "time_limit": 2, "grid": {"protocol.fault": faults}}
    table = vm.sweep(spec, out=tmp_path / "out", jobs=1)
    assert table["status"].tolist() == ["failed"] * 4 + ["ok"]
    for reason, words in zip(
        table["reason"], ["diverged", "ZeroDivision", "limit of 2 s", "status 3", ""], strict=True
    ):
        assert words in reason
    assert "4 of 5 runs failed" in (tmp_path / "out" / "report.html").read_text()
    assert not any(is_running(pid) for pid, _ in tally())

    monkeypatch.setenv("TOY_MENDED", "1")
    again = {"out": tmp_path / "out", "shard": "1/1", "jobs": 1}
    pd.testing.assert_frame_equal(vm.sweep(spec, **again), table)
    assert vm.sweep(spec | {"time_limit": 60}, **again)["status"].tolist() == [
        "failed",
        "failed",
        "ok",
        "failed",
        "ok",
    ]
    assert set(vm.sweep(spec, retry_failed=True, **again)["status"]) == {"ok"}


def test_a_run_that_is_stuck_in_compiled_code_ends_with_all_that_it_started(tally, wait_until):
    table = vm.sweep(counts(1, set={"protocol.fault": "stuck"}, time_limit=1), jobs=1)
    assert "limit of 1 s" in table["reason"][0] and len(tally()) == 2
    wait_until(lambda: not any(is_running(pid) for pid, _ in tally()))


def test_a_workers_full_disk_is_not_blamed_on_the_point(tmp_path):
    with pytest.raises(vm.SimulationError, match="No space left"):
        vm.sweep(counts(2, set={"protocol.fault": "disk"}), out=tmp_path, jobs=1)
    assert not list(tmp_path.rglob("*.jsonl"))


def test_a_file_that_changes_midway_stops_the_sweep(tmp_path, tally, wait_until):
    (offset := tmp_path / "offset.txt").write_text("1")
    with ThreadPoolExecutor() as thread:
        sweeping = thread.submit(
            vm.sweep, counts(500, set={"protocol.offset": offset, "protocol.pause": 0.1}), jobs=1
        )
        wait_until(tally)
        offset.write_text("2")
        with pytest.raises(vm.InputError, match="offset.txt was changed"):
            sweeping.result()
