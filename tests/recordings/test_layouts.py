"""A random recording, written in each layout and spelling, comes back or is refused: never other numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import visuomotor as vm
from tests.recordings.formats.test_matlab import cell, save_v73

WIDTH, BINS, FIRST = 0.02, 30, -0.2
SEEDS = 6
BINNED = {"bin_width": "20 ms", "first_bin": "-200 ms"}
BOUNDS = {"start": {"offset": "-200 ms"}, "stop": {"offset": "400 ms"}}
LABELS = [("left", "right"), ("pref", "null", "orth"), ("none", "10", "20"), ("3.1", "3.10"), ("NA", "é;,")]


@dataclass
class Truth:
    """`counts` is units × trials × bins. Times count from a zero in each trial, which lies at `zeros`."""

    counts: np.ndarray
    labels: np.ndarray
    go: np.ndarray
    zeros: np.ndarray
    spikes: pd.DataFrame
    rng: np.random.Generator

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def times(self, unit, trial=None):
        own = self.spikes[self.spikes.unit == unit]
        return own.session.to_numpy() if trial is None else own.time[own.trial == trial].to_numpy()

    def trials(self, zeros=0.0, scale=1):
        times = {"start": FIRST, "stop": FIRST + BINS * WIDTH, "go_time": self.go}
        table = pd.DataFrame(
            {name: np.round((each + zeros + 0 * self.go) * scale, 9) for name, each in times.items()}
        )
        return table.assign(condition=self.labels)

    def struct(self, **more):
        return struct(condition=cell(*self.labels), go_time=self.go, **more)

    def write(self, table, path):
        """In one of the ways in which people save a table."""
        table = table.rename(columns=self.pick(str, str.upper, lambda name: name.title().replace("_", " ")))
        form = self.pick("csv", "csv", "csv", "xlsx", "parquet")
        path = path.with_suffix(f".{form}")
        if form == "parquet":
            table.to_parquet(path)
        elif form == "xlsx":
            table.to_excel(path, index=False, startrow=self.pick(0, 2))
        else:
            sep, decimal = self.pick((",", "."), (";", ","), ("\t", "."), (";", "."))
            text = table.to_csv(
                sep=sep, decimal=decimal, index=self.pick(True, False), lineterminator=self.pick("\n", "\r\n")
            )
            path.write_bytes(
                (self.pick("", "\ufeff", "Monkey F, day two\n\n") + text + self.pick("", "\n\n")).encode()
            )
        return path

    def save_mat(self, path, variables):
        self.pick(io.savemat, save_v73)(path, variables)
        return path


def truth(seed):
    rng = np.random.default_rng(seed)
    units, trials = rng.integers(1, 5), rng.integers(2, 9)
    counts = rng.poisson(rng.uniform(0.1, 0.6, (units, 1, 1)), (units, trials, BINS))
    unit, trial, column = (np.repeat(each.ravel(), counts.ravel()) for each in np.indices(counts.shape))
    zeros = np.cumsum(rng.uniform(1, 3, trials)).round(2)
    times = (FIRST + (column + rng.uniform(0.05, 0.95, len(unit))) * WIDTH).round(7)
    spikes = pd.DataFrame(
        {"unit": unit, "trial": trial, "time": times, "session": (times + zeros[trial]).round(7)}
    )
    labels = np.resize(LABELS[seed % len(LABELS)], trials)
    return Truth(counts, labels, rng.uniform(0.05, 0.3, trials).round(4), zeros, spikes, rng)


def struct(**fields):
    made = np.empty((1, 1), [(name, object) for name in fields])
    for name, value in fields.items():
        made[name][0, 0] = value
    return made


def spike_table(t, folder):
    unit, scale = t.pick(("s", 1), ("ms", 1000))
    by_trial = t.pick(True, False)
    on_session = not by_trial or t.pick(True, False)
    rows = t.spikes.sample(frac=1, random_state=1)
    table = pd.DataFrame({t.pick("unit", "neuron", "cluster_id"): rows.unit + 1})
    table[t.pick("time", "spike_time")] = (rows.session if on_session else rows.time).mul(scale).round(9)
    listed = t.trials(t.zeros if on_session else 0, scale)
    if by_trial:
        table[t.pick("trial", "trial_num")] = rows.trial + 1
        listed[t.pick("trial", "trial_id")] = listed.index + 1
    return t.write(table, folder / "s"), {"time_unit": unit, "trials": t.write(listed, folder / "t")}


def lists_in_parquet(t, folder):
    units = range(len(t.counts))
    pd.DataFrame({"unit": units, "spike_times_s": [t.times(u) for u in units]}).to_parquet(
        folder / "s.parquet"
    )
    return folder / "s.parquet", {"trials": t.write(t.trials(t.zeros), folder / "t")}


def wide_table(t, folder):
    units, trials, _ = t.counts.shape
    names = t.pick(
        [f"bin_{k}" for k in range(BINS)], [str(round(1000 * (FIRST + k * WIDTH))) for k in range(BINS)]
    )
    keys = pd.DataFrame({"unit": np.arange(units).repeat(trials), "condition": np.tile(t.labels, units)})
    keys["go_time_s"] = np.tile(t.go, units)
    if t.pick(True, False):
        keys["trial"] = np.tile(np.arange(trials), units)
    path = t.write(keys.join(pd.DataFrame(t.counts.reshape(-1, BINS), columns=names)), folder / "s")
    if names[0] == "bin_0":
        return path, BINNED | {"variables": {"spike_counts": "bin*(trial, bin)"}}
    return path, {"time_unit": "ms", "variables": {"spike_counts": "*(trial, bin)", "bin_starts": "header"}}


def raster_files(t, folder):
    for unit, raster in enumerate(t.counts.astype(float)):
        variables = {
            "R": t.pick(raster, sparse.csc_array(raster)),
            "L": t.struct(),
            "site": struct(session=7),
        }
        t.save_mat(folder / f"unit{unit}.mat", variables)
    return folder, BINNED | {
        "time_unit": "s",
        "variables": {"spike_counts": "R(trial, bin)", "trials": "L", "units": "site"},
    }


def matrices_without_headers(t, folder):
    np.savetxt(folder / "s.csv", t.counts[0], fmt="%d", delimiter=t.pick(",", " ", "\t"))
    t.counts = t.counts[:1]
    listed = t.write(t.trials(t.zeros), folder / "t")
    return folder / "s.csv", {
        "bin_width": "20 ms",
        "time_unit": "s",
        "trials": listed,
        "spikes_from": "start",
        "variables": {"spike_counts": "*(trial, bin)"},
    }


def three_axes(t, folder):
    order = t.rng.permutation(3)
    axes = ", ".join(np.array(["unit", "trial", "bin"])[order])
    np.savez(folder / "a.npz", n=t.counts.transpose(order), condition=t.labels, go_time=t.go)
    return folder / "a.npz", BINNED | {
        "time_unit": "s",
        "variables": {"spike_counts": f"n({axes})", "trials": ["condition", "go_time"]},
    }


def nested_structs(t, folder):
    units = np.concatenate([struct(rate=own / WIDTH, task=t.struct()) for own in t.counts], axis=1)
    path = folder / "a.mat"
    io.savemat(path, {"data": struct(unit=units, time=FIRST + WIDTH * (np.arange(BINS) + 0.5))})
    paths = {"spike_rates": "data.unit(unit).rate(trial, bin)", "trials": "data.unit(unit).task"}
    return path, {"time_unit": "s", "variables": paths | {"bin_centres": "data.time"}}


def struct_of_trials(t, folder):
    elements = [
        struct(data=t.counts[:, k], condition=str(label), go_time=t.go[k], trialId=k)
        for k, label in enumerate(t.labels)
    ]
    return t.save_mat(folder / "a.mat", {"D": np.concatenate(elements, axis=1)}), BINNED | {"time_unit": "s"}


def cell_of_times(t, folder):
    units, trials, _ = t.counts.shape
    cells = cell(*(1000 * t.times(u, k) for u in range(units) for k in range(trials)), shape=(units, trials))
    cells, axes = t.pick((cells, "unit, trial"), (cells.T, "trial, unit"))
    path = t.save_mat(folder / "a.mat", {"S": cells, "info": t.struct()})
    variables = {"spike_times": f"S{{{axes}}}", "trials": "info"}
    return path, {"spike_time_unit": "ms", "trial_time_unit": "s", "events": BOUNDS, "variables": variables}


def padded_times(t, folder):
    padded = [
        pd.DataFrame([t.times(u, k) for k in range(len(t.go))]).to_numpy() for u in range(len(t.counts))
    ]
    path = t.save_mat(folder / "a.mat", {"S": cell(*padded), "info": t.struct()})
    return path, {
        "time_unit": "s",
        "events": BOUNDS,
        "variables": {"spike_times": "S{unit}(trial, spike)", "trials": "info"},
    }


def columns_of_a_matrix(t, folder):
    listed = t.struct(start=t.zeros + FIRST, stop=t.zeros + FIRST + BINS * WIDTH)
    listed["go_time"][0, 0] = t.go + t.zeros
    path = t.save_mat(folder / "a.mat", {"M": t.spikes[["unit", "session"]].to_numpy(), "T": listed})
    return path, {
        "time_unit": "s",
        "variables": {"spike_times": "M(:, 2)", "spike_units": "M(:, 1)", "trials": "T"},
    }


def a_session_for_each_unit(t, folder):
    listed = t.struct(start=t.zeros + FIRST, stop=t.zeros + FIRST + BINS * WIDTH)
    listed["go_time"][0, 0] = t.go + t.zeros
    units = np.concatenate([struct(ts=t.times(u), trials=listed) for u in range(len(t.counts))], axis=1)
    io.savemat(folder / "a.mat", {"N": units})
    return folder / "a.mat", {
        "time_unit": "s",
        "variables": {"spike_times": "N(unit).ts", "trials": "N(unit).trials"},
    }


def file_for_each_unit(t, folder):
    units = pd.DataFrame(
        {"area": np.resize(["PE"], len(t.counts)), "cell": 9 + np.arange(len(t.counts)), "depth": 1}
    )
    (folder / "PE").mkdir()
    for unit, name in enumerate(units.cell):
        np.save(
            folder / f"PE/cell_{name}.npy", (t.times(unit) * 3e6).round().astype(t.pick(np.uint64, float))
        )
    t.write(units[::-1], folder / "units"), t.write(t.trials(t.zeros), folder / "trials")
    keys = {"spike_time_unit": "samples", "sampling_rate": "3000 kHz", "trial_time_unit": "s"}
    return folder, keys | {"variables": {"spike_times": "{area}/cell_{unit}.npy"}}


def fieldtrip(t, folder):
    own = [each for _, each in t.spikes.groupby("unit")]
    names, codes = np.unique(t.labels, return_inverse=True)
    spike = struct(
        label=cell(*(f"sig{unit}" for unit in range(len(own)))),
        timestamp=cell(*(each.session.to_numpy() * 1e7 for each in own)),
        time=cell(*(each.time.to_numpy() for each in own)),
        trial=cell(*(each.trial.to_numpy() + 1.0 for each in own)),
        trialtime=t.trials()[["start", "stop"]].to_numpy(),
        trialinfo=np.column_stack([codes + 100, t.go]),
    )
    labels = {"condition": {100 + code: str(name) for code, name in enumerate(names)}}
    mapping = {
        "names": {"condition": "trialinfo_1"},
        "labels": labels,
        "events": {"go": "trialinfo_2"},
        "time_unit": "s",
    }
    return t.save_mat(folder / "a.mat", {"spike": spike}), mapping


LAYOUTS = [
    *(spike_table, lists_in_parquet, wide_table, matrices_without_headers, raster_files, three_axes),
    *(nested_structs, struct_of_trials, cell_of_times, padded_times, columns_of_a_matrix),
    *(a_session_for_each_unit, file_for_each_unit, fieldtrip),
]


def assert_is(recording, t):
    """Counts in three windows, the condition and the event of every unit in every trial."""
    for first, last in ((0, BINS), (0, 7), (19, BINS)):
        windows = recording.windows(vm.Epoch.around("start", first * WIDTH, last * WIDTH))
        assert windows.valid.all()
        np.testing.assert_equal(windows.last - windows.first, t.counts[..., first:last].sum(axis=2).ravel())
    trials = recording.trials.iloc[windows.trial]
    assert list(trials.condition) == list(t.labels) * len(t.counts)
    np.testing.assert_allclose(
        trials.go_time - trials.start_time, np.tile(t.go - FIRST, len(t.counts)), atol=1e-9
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_comes_back(tmp_path_factory, layout):
    for seed in range(SEEDS * (3 if layout is spike_table else 1)):
        t = truth(seed)
        path, mapping = layout(t, tmp_path_factory.mktemp("layout"))
        assert_is(vm.load(path, map=mapping), t)


def mistakes(mapping):
    """A key left out, seconds for milliseconds, counts for rates, and units for trials."""
    for key in mapping.keys() - {"trials", "names", "labels", "events", "first_bin"}:
        yield {name: value for name, value in mapping.items() if name != key}
    for key in mapping.keys() & {"spike_time_unit", "trial_time_unit"}:
        yield mapping | {key: "s" if mapping[key] != "s" else "ms"}
    paths = mapping.get("variables", {})
    if "spike_rates" in paths:
        yield mapping | {"variables": {name.replace("rates", "counts"): path for name, path in paths.items()}}
    swapped = {
        "{unit, trial}": "{trial, unit}",
        "{trial, unit}": "{unit, trial}",
        "R(trial, bin)": "R(bin, trial)",
    }
    for key, path in paths.items():
        for right, wrong in swapped.items():
            if right in path:
                yield mapping | {"variables": paths | {key: path.replace(right, wrong)}}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_mistake_in_the_mapping_gives_a_refusal_or_the_same(tmp_path_factory, layout):
    for seed in range(100, 100 + SEEDS // 2):
        t = truth(seed)
        # Nothing could tell the axes of a square apart.
        if t.counts.shape[0] == t.counts.shape[1]:
            continue
        path, mapping = layout(t, tmp_path_factory.mktemp("layout"))
        for wrong in mistakes(mapping):
            try:
                recording = vm.load(path, map=wrong)
            except vm.InputError as refusal:
                assert "damaged" not in str(refusal) and len(str(refusal)) < 1000
            else:
                assert_is(recording, t)
