"""A block of a Tucker-Davis tank. Its .tsq file has a record for every spike, strobe and block of samples."""

import glob
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from visuomotor.core.errors import InputError, unknown
from visuomotor.recordings.assembly import Times
from visuomotor.recordings.formats.event_streams import Events, coded
from visuomotor.recordings.formats.sort_quality import NOISE
from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.records import (
    files_of,
    gathered,
    groups,
    layout,
    mapped,
    records,
    text,
)
from visuomotor.recordings.formats.vendors.segment import Samples, Segment, numbered_trains
from visuomotor.recordings.reading.source import Source, some
from visuomotor.recordings.recording import Recording

# Fields share their bytes: what they mean depends on the record's kind.
_RECORD = layout(
    40,
    words=(0, "<i4"),
    kind=(4, "<u2"),
    store=(8, "<u4"),
    channel=(12, "<u2"),
    sort_code=(14, "<u2"),
    onset_store=(12, "S4"),
    time=(16, "<f8"),
    offset=(24, "<i8"),
    value=(24, "<f8"),
    format=(32, "<i4"),
    rate=(36, "<f4"),
)
_ONSET, _OFFSET, _SCALAR, _STREAM, _SNIPPET, _MARK = 0x101, 0x102, 0x201, 0x8101, 0x8201, 0x8801
_KIND_BITS, _IN_OWN_FILE = 0xFF0F, 0x10
_BLOCK_START, _BLOCK_STOP = 1, 2
_FORMATS = ("<f4", "<i4", "<i2", "i1", "<f8", "<i8")
_OUTLIERS = {31: NOISE}
_ONLINE = "online"


def read(source: Source) -> Recording:
    index, *more = files_of(source, ".tsq")
    if more:
        raise InputError(f"{source.path} holds several TDT blocks. Give each a folder of its own.")
    files_of(source, ".tbk", ".tdx", ".tev")
    data = mapped(index)
    # The first record is the file's own header.
    heads = records(data, _RECORD, _RECORD.itemsize, len(data) // _RECORD.itemsize - 1)
    if len(heads) == 0 or heads["store"][0] != _BLOCK_START:
        raise InputError(f"{index} is not the index of a TDT block: it does not begin as one.")
    if heads["store"][-1] != _BLOCK_STOP:
        source.notes.append("The block has no end mark. It counts as recorded up to its last record.")
    times, stores = heads["time"] - heads["time"][0], heads["store"].copy()
    kinds, channels = heads["kind"] & _KIND_BITS, heads["channel"].copy()
    segment = Segment(recorded=np.array([[0, times[stores > 0].max()]]))
    sortings = _offline_sorting(source)
    several_stores = len(np.unique(stores[(kinds == _SNIPPET) & (stores > _BLOCK_STOP)])) > 1

    for code, rows in groups(stores):
        if code <= _BLOCK_STOP:
            continue
        store, kind = text(code.to_bytes(4, "little")), kinds[rows[0]]
        by_channel = [(number, rows[own]) for number, own in groups(channels[rows])]
        if kind == _SNIPPET:
            numbers = _sort_codes(sortings[store], len(heads)) if store in sortings else heads["sort_code"]
            for number, own in by_channel:
                name = f"{store} ch{number}" if several_stores else f"ch{number}"
                segment.trains += numbered_trains(name, times[own], numbers[own], _OUTLIERS, electrode=name)
        elif kind == _STREAM:
            found = [
                _stream(store, number, heads[own], times[own], index, source) for number, own in by_channel
            ]
            segment.signals += [signal for signal in found if signal]
        elif kind == _OFFSET:
            segment.events.append(Events(f"{text(heads['onset_store'][rows[0]]) or store} off", times[rows]))
        elif kind in (_ONSET, _MARK):
            segment.events.append(coded(store, times[rows], heads["value"][rows]))
        elif kind == _SCALAR:
            for number, own in by_channel:
                name = f"{store} {number}" if len(by_channel) > 1 else store
                segment.events.append(coded(name, times[own], heads["value"][own]))
        else:
            source.leaves_out("store", [store], "of an unknown kind")
    return assemble([segment], source)


def _offline_sorting(source: Source) -> dict[str, Path]:
    """The files of the chosen sorting, by store."""
    files = sorted(source.path.glob("sort/*/[!.]*.SortResult"))
    names, chosen = list(dict.fromkeys(file.parent.name for file in files)), source.map.sorting
    if names and chosen is None:
        raise source.needs(
            f"its spikes were sorted again after the recording ({some(names)})",
            f'sorting = "{names[-1]}"   # or "{_ONLINE}"',
        )
    if chosen not in (None, _ONLINE, *names):
        raise unknown("sorting", chosen, [*names, _ONLINE])
    files = [file for file in files if file.parent.name == chosen]
    source.uses("file", [file.relative_to(source.path).as_posix() for file in files], "unit numbers")
    return {file.stem: file for file in files}


def _sort_codes(path: Path, count: int) -> NDArray[Any]:
    """After a list of 1,024 channels comes a byte for each record of the block, perhaps but the last."""
    codes = mapped(path)[1024:]
    if abs(len(codes) - count) > 1:
        raise InputError(f"{path} has {len(codes):,} sort codes, but its block has {count:,} records.")
    return np.r_[codes, np.uint8(0)]


def _stream(
    store: str, channel: int, heads: NDArray[Any], times: Times, index: Path, source: Source
) -> Samples | None:
    name, dtype = f"{store} {channel}", np.dtype(_FORMATS[heads["format"][0]])
    files = list(source.path.glob(f"[!.]*_{glob.escape(store)}_[cC]h{channel}.sev"))
    if not files and not heads["kind"][0] & _IN_OWN_FILE:
        files = [file for file in source.path.iterdir() if file.name.lower() == f"{index.stem}.tev".lower()]
    sizes = 4 * (heads["words"].astype(np.int64) - 10)
    if len(files) != 1 or (heads["offset"] + sizes).max() > files[0].stat().st_size:
        source.leaves_out("signal", [name], "its samples are missing")
        return None
    source.uses("file", [files[0].name], "samples")
    counts = sizes // dtype.itemsize
    load = partial(gathered, mapped(files[0]), dtype, heads["offset"], counts)
    return Samples(name, float(heads["rate"][0]), "", times, counts, load, store)
