"""Small files of each acquisition system, written with Neo's record layouts, which the readers do not use."""

import struct
from dataclasses import dataclass, field

import numpy as np
from neo.rawio import alphaomegarawio as mpx
from neo.rawio import neuroexplorerrawio as nex
from neo.rawio import openephysrawio as ephys
from neo.rawio import plexonrawio as plx
from neo.rawio import spike2rawio as smr
from neo.rawio import tdtrawio as tdt
from neo.rawio.neuralynxrawio import neuralynxrawio as nlx

BLOCK = 1024


@dataclass
class Session:
    """Times are whole milliseconds. The signal has a sample for each, in stretches of whole blocks."""

    spikes: dict
    codes: list = field(default_factory=list)
    stretches: list = field(default_factory=lambda: [(0, 10 * BLOCK)])
    has_signal: bool = True

    @property
    def channels(self):
        return sorted({channel for channel, _ in self.spikes})

    def on(self, channel):
        """(time, unit number), in order."""
        return sorted(
            (t, unit) for (own, unit), times in self.spikes.items() if own == channel for t in times
        )

    def blocks(self, size=BLOCK):
        starts = [at for span in self.stretches for at in range(*span, size)] if self.has_signal else []
        return [(at, samples_at(np.arange(at, at + size))) for at in starts]


def samples_at(times):
    return (times * 7 % 2001 - 1000).astype("<i2")


def record(dtype, **values):
    made = np.zeros(1, dtype)
    for name, value in values.items():
        made[name] = value
    return made.tobytes()


def write_plexon(folder, session, wires=1, zero=0):
    def block(kind, time, channel, unit=0, data=b""):
        tick, words = 40 * time + zero, len(data) // 2
        return time, struct.pack(
            "<HHIHHHH", kind, tick >> 32, tick % 2**32, channel, unit, words > 0, words
        ) + data

    blocks = [
        block(4, t, mark) for span in session.stretches for t, mark in zip(span, (258, 259), strict=True)
    ]
    blocks += [block(4, t, 257, code) for t, code in session.codes]
    blocks += [block(5, t, 0, data=samples.tobytes()) for t, samples in session.blocks()]
    blocks += [block(1, t, c, unit, bytes(64)) for c in session.channels for t, unit in session.on(c)]
    header = record(
        plx.GlobalHeader,
        **{
            "MagicNumber": 0x58454C50,
            "Version": 106,
            "ADFrequency": 40000,
            "Year": 2020,
            "Month": 1,
            "Day": 1,
        },
        **{"NumDSPChannels": len(session.channels), "NumEventChannels": 3, "NumSlowChannels": 1},
        **{"Trodalness": wires, "BitsPerSpikeSample": 12, "BitsPerSlowSample": 12, "SpikePreAmpGain": 1000},
        SlowMaxMagnitudeMV=5000,
    )
    for channel in session.channels:
        header += record(plx.DspChannelHeader, Name=f"sig{channel:03}", Channel=channel, Gain=1)
    for number, name in enumerate(["Strobed", "Start", "Stop"], 257):
        header += record(plx.EventChannelHeader, Name=name, Channel=number)
    header += record(plx.SlowChannelHeader, Name="FP01", ADFreq=1000, Gain=2, PreampGain=500)
    (folder / "a.plx").write_bytes(header + b"".join(data for _, data in sorted(blocks)))
    return folder / "a.plx"


def ticks(times):
    return np.asarray(times, "<i4").tobytes()


def write_nex_variables(folder, variables, span=(0, 10_000)):
    """Each variable is its type, name, count, data and further fields of its header."""
    header = record(
        nex.GlobalHeader,
        signature="NEX1",
        version=105,
        freq=1000,
        tbeg=span[0],
        tend=span[1],
        nvar=len(variables),
    ).ljust(544, b"\0")
    offset = 544 + 208 * len(variables)
    for kind, name, count, data, fields in variables:
        header += record(nex.EntityHeader, type=kind, name=name, n=count, offset=offset, **fields)
        offset += len(data)
    (folder / "a.nex").write_bytes(header + b"".join(each[3] for each in variables))
    return folder / "a.nex"


def write_nex(folder, session):
    variables = []
    for (channel, unit), times in session.spikes.items():
        name = f"sig{channel:03}{'Uabcdef'[unit]}"
        variables.append((0, name, len(times), ticks(times), {}))
        variables.append(
            (3, f"{name}_wf", len(times), ticks(times) + bytes(8 * len(times)), {"NPointsWave": 4})
        )
    labels = b"".join(b"%05d\0" % code for _, code in session.codes)
    data = ticks([t for t, _ in session.codes]) + b"DIO".ljust(64, b"\0") + labels
    variables.append((6, "Strobed", len(session.codes), data, {"NMarkers": 1, "MarkerLength": 6}))
    if blocks := session.blocks():
        data = ticks([t for t, _ in blocks]) + ticks(BLOCK * np.arange(len(blocks)))
        fields = {"WFrequency": 1000, "ADtoMV": 0.5, "MVOffset": 1, "NPointsWave": BLOCK * len(blocks)}
        variables.append((5, "FP01", len(blocks), data + b"".join(x.tobytes() for _, x in blocks), fields))
    return write_nex_variables(folder, variables, (session.stretches[0][0], session.stretches[-1][1]))


def write_blackrock(folder, *sessions, version=(2, 3), clock=30000, by_train=False):
    """The clock is reset between sessions."""
    tick, date = "Q" if version[0] == 3 else "I", struct.pack("<8H", 2020, 1, 3, 1, 0, 0, 0, 0)
    channels = sorted({channel for session in sessions for channel in session.channels})
    nev = (b"BREVENTS" if version[0] == 3 else b"NEURALEV") + bytes(version)
    nev += struct.pack("<HIIII", 1, 336 + 32 * len(channels), 104, clock, 30000) + date + bytes(288)
    nev += struct.pack("<I", len(channels))
    for channel in channels:
        nev += (b"NEUEVWAV" + struct.pack("<HBBHHhhBBH", channel, 1, 1, 250, 0, 0, 0, 0, 2, 46)).ljust(
            32, b"\0"
        )
    nsx = (b"BRSMPGRP" if version[0] == 3 else b"NEURALCD") + bytes(version) + struct.pack("<I", 380)
    nsx += bytes(272) + struct.pack("<II", 30, clock) + date + struct.pack("<I", 1)
    nsx += struct.pack("<2sH16sBB4h16s20x", b"CC", 1, b"elec1", 1, 1, -32764, 32764, -8191, 8191, b"uV")
    if version == (2, 1):
        nsx = struct.pack("<8s16sIII", b"NEURALSG", b"", 30, 1, channels[0])
    for session in sessions:
        packets = [(t, c, unit, 0) for c in session.channels for t, unit in session.on(c)]
        packets += [(t, 0, 1, code) for t, code in session.codes]
        for t, channel, unit, value in sorted(packets, key=lambda p: p[1:3] if by_train else p):
            nev += struct.pack(f"<{tick}HBxH", t * clock // 1000, channel, unit, value).ljust(104, b"\0")
        stretches = (
            session.stretches
            if clock == 30000
            else [(t, t + 1) for s in session.stretches for t in range(*s)]
        )
        for start, stop in stretches:
            head = struct.pack(f"<B{tick}I", 1, start * clock // 1000, stop - start)
            nsx += head * (version != (2, 1)) + samples_at(np.arange(start, stop)).tobytes()
    (folder / "a.nev").write_bytes(nev)
    if sessions[0].has_signal:
        (folder / "a.ns2").write_bytes(nsx)
    return folder / "a.nev"


def counted(text):
    return bytes([len(text)]) + text.encode()


def write_smr_channels(folder, channels, last):
    """Each channel is its kind, title, blocks of (first tick, last tick, count, data), and further bytes."""
    header = record(
        smr.headerDescription,
        system_id=6,
        us_per_time=100,
        channels=len(channels),
        max_ftime=last,
        dtime_base=1e-6,
    )
    header = header.ljust(512, b"\0")
    body, at = b"", 512 + 140 * len(channels)
    for kind, title, blocks, extra, rest in channels:
        fields = {"firstblock": at + len(body) if blocks else -1, "blocks": len(blocks), "n_extra": extra}
        own = record(smr.channelHeaderDesciption1, kind=kind, title=counted(title), l_chan_dvd=10, **fields)
        header += (own + rest).ljust(140, b"\0")
        for row, (first, end, count, data) in enumerate(blocks, 1):
            following = at + len(body) + 20 + len(data) if row < len(blocks) else -1
            body += struct.pack("<iiiihh", -1, following, first, end, 0, count) + data
    (folder / "a.smr").write_bytes(header + body)
    return folder / "a.smr"


def marks(pairs, extra=0):
    """Blocks of up to 20 markers, in ticks of 0.1 ms."""
    parts = [pairs[at : at + 20] for at in range(0, len(pairs), 20)]
    packed = [
        b"".join(struct.pack("<iB3x", 10 * t, code) + bytes(extra) for t, code in part) for part in parts
    ]
    return [(10 * p[0][0], 10 * p[-1][0], len(p), data) for p, data in zip(parts, packed, strict=True)]


def write_spike2(folder, session):
    scale = struct.pack("<ff6s", 2.0, 0.5, counted("mV"))
    channels = [(6, f"nw-{c}", marks(session.on(c), 8), 8, scale) for c in session.channels]
    blocks = [(10 * t, 10 * (t + BLOCK - 1), BLOCK, samples.tobytes()) for t, samples in session.blocks()]
    channels += [(5, "DigMark", marks(session.codes), 0, b""), (1, "LFP", blocks, 0, scale)]
    return write_smr_channels(folder, channels, 10 * session.stretches[-1][1])


def neuralynx_header(name, wires=1, rate=32000):
    lines = [
        *("######## Neuralynx Data File Header", "-FileVersion 3.4", "-TimeCreated 2020/01/01 10:00:00"),
        *(
            '-ApplicationName Cheetah "6.3.2 "',
            "-AcquisitionSystem AcqSystem1 DigitalLynxSX",
            "-FileType NCS",
        ),
        *(
            f"-AcqEntName {name}",
            f"-SamplingFrequency {rate}",
            "-ADBitVolts 0.00000003",
            "-InputInverted True",
        ),
        *([f"-ADChannel {' '.join(map(str, range(wires)))}", "-InputRange 1000"] if wires else []),
    ]
    return "\r\n".join(lines).encode().ljust(16384, b"\0")


def write_tetrode(path, name, spikes):
    dtype = nlx.get_nse_or_ntt_dtype({}, "ntt")
    rows = [record(dtype, timestamp=1000 * t, unit_id=unit) for t, unit in spikes]
    path.write_bytes(neuralynx_header(name, 4) + b"".join(rows))


def write_neuralynx(folder, session):
    for channel in session.channels:
        write_tetrode(folder / f"TT{channel}.ntt", f"TT{channel}", session.on(channel))
    port = "TTL Input on AcqSystem1_0 board 0 port 0 value"
    events = [(t, 11, code, f"{port} (0x{code:04X}).") for t, code in session.codes]
    for start, stop in session.stretches:
        events += [(start, 19, 0, "Starting Recording"), (stop, 19, 0, "Stopping Recording")]
    rows = [
        record(nlx.nev_dtype, timestamp=1000 * t, event_id=kind, ttl_input=code, event_string=text)
        for t, kind, code, text in sorted(events)
    ]
    (folder / "Events.nev").write_bytes(neuralynx_header("Events", wires=0) + b"".join(rows))
    rows = [struct.pack("<QIII", 1000 * t, 0, 1000, 512) + x.tobytes() for t, x in session.blocks(512)]
    (folder / "CSC1.ncs").write_bytes(neuralynx_header("CSC1", rate=1000) + b"".join(rows))
    return folder


def write_tdt(folder, session, further=()):
    """`further` are records: a time and their fields."""
    heads = [(t, {"evtype": tdt.EVTYPE_STRON, "evname": "Code", **strobe(code)}) for t, code in session.codes]
    for channel in session.channels:
        fields = {"evtype": tdt.EVTYPE_SNIP, "evname": "eNeu", "channel": channel}
        heads += [(t, fields | {"sortcode": unit}) for t, unit in session.on(channel)]
    for row, (t, _) in enumerate(session.blocks()):
        fields = {"evtype": tdt.EVTYPE_STREAM, "evname": "LFPs", "channel": 1, "size": 10 + BLOCK // 2}
        heads.append((t, fields | {"offset": 2 * BLOCK * row, "dataformat": 2, "frequency": 1000}))
    heads = [
        (0, {"evtype": tdt.EVTYPE_MARK, "evname": b"\1"}),
        *sorted([*heads, *further], key=lambda head: head[0]),
        (session.stretches[-1][1], {"evtype": tdt.EVTYPE_MARK, "evname": b"\2"}),
    ]
    rows = [record(tdt.tsq_dtype, timestamp=1.6e9 + t / 1000, **fields) for t, fields in heads]
    (folder / "T_B.tsq").write_bytes(bytes(40) + b"".join(rows))
    (folder / "T_B.tev").write_bytes(b"".join(x.tobytes() for _, x in session.blocks()) + bytes(8))
    (folder / "T_B.Tdx").write_bytes(b"")
    stores = [("eNeu", max(session.channels), tdt.EVTYPE_SNIP), ("Code", 1, tdt.EVTYPE_STRON)]
    notes = ""
    for name, count, kind in [*stores, ("LFPs", 1, tdt.EVTYPE_STREAM)]:
        values = (name, name, 1, 0, count, 0, kind, BLOCK, 2, 1000)
        pairs = zip(tdt.tbk_field_types, values, strict=True)
        notes += "[STOREHDRITEM]" + "".join(
            f"NAME={key};TYPE=T;VALUE={value};\n" for (key, _), value in pairs
        )
    (folder / "T_B.Tbk").write_text(notes.removeprefix("[STOREHDRITEM]"))
    return folder


def strobe(value):
    return {"offset": np.float64(value).view(np.int64), "dataformat": 4}


def write_alpha_omega(folder, session, pulses=(), hour=9):
    """A file for each stretch. `pulses` are the times and levels of a TTL line."""

    def block(kind, data):
        data = data.ljust(len(data) | 1, b"\0") if kind != b"5" else data
        return mpx.HeaderType.pack(len(data) + 3, kind) + data

    def analog(number, mode, rate, rest, name):
        head = mpx.Type2DataBlock.pack(0, 1, 1, number, 0, 0, 0) + mpx.SDefAnalog.pack(mode, 38, rate, 0, 0)
        return block(b"2", head + rest + name.encode() + b"\0")

    def data(number, content, unit=0):
        return block(b"5", mpx.SDataChannel.pack(bytes([unit]), number) + content)

    for row, (start, stop) in enumerate(session.stretches):
        when = (hour, row, 0, 0, 1, 1, 2020, 3, start / 1000, stop / 1000)
        parts = [block(b"h", mpx.SDataHeader.pack(0, 1, *when, 0, 4, b"ALab SNR", bytes(4), 0))]
        level = mpx.SDefLevelAnalog.pack(0.5, 1.5, 0, 0, 0, 2000)
        parts += [analog(c, 1, 44, level, f"SEG {c:03}") for c in session.channels]
        parts.append(analog(100, 0, 1, mpx.SDefContinAnalog.pack(0, 2000), "LFP 001"))
        parts.append(block(b"b", mpx.SDefPortX.pack(0, 200, 44, 0) + b"InPort 001\0"))
        line = mpx.Type2DataBlock.pack(0, 0, 1, 300, 0, 0, 0) + mpx.SDefDigitalInput.pack(44, 0, 0, 0)
        parts.append(block(b"2", line + b"TTL 001\0"))
        timed = [(t, data(200, mpx.SDataChannelPort.pack(code, 44 * t))) for t, code in session.codes]
        timed += [(t, data(300, mpx.SDataChannelDigital.pack(44 * t, high))) for t, high in pulses]
        timed += [(t, data(100, x.tobytes() + struct.pack("<L", t))) for t, x in session.blocks()]
        for channel in session.channels:
            spikes = session.on(channel)
            timed += [(t, data(channel, bytes(8) + struct.pack("<L", 44 * t % 2**32), u)) for t, u in spikes]
        parts += [each for t, each in sorted(timed) if start <= t < stop]
        (folder / f"F{hour}-{row}.mpx").write_bytes(b"".join(parts) + b"\xff\xff\0")
    return folder


def write_open_ephys(folder, session, ending=""):
    """A code is a pulse of 1 ms on the line of that number."""
    header = b"header.version = 0.4;\nheader.date_created = '1-Jan-2020 120000';\nheader.sampleRate = 1000;\n"
    header = (header + b"header.bitVolts = 0.195;\nheader.num_channels = 4;").ljust(1024)
    sizes = {"samples": 160, "gains": 4, "thresholds": 4}
    dtype = [(*each[:2], sizes[each[0]]) if each[0] in sizes else each for each in ephys._base_spikes_dtype]
    for channel in session.channels:
        fields = {"nb_channel": 4, "nb_sample": 40, "gains": 1}
        rows = [record(dtype, timestamp=t, sorted_id=unit, **fields) for t, unit in session.on(channel)]
        (folder / f"TT{channel}{ending}.spikes").write_bytes(header + b"".join(rows))
    rows = [
        record(
            ephys.events_dtype,
            timestamp=t + late,
            event_type=3,
            processor_id=100,
            event_id=1 - late,
            chan_id=code,
        )
        for t, code in session.codes
        for late in (0, 1)
    ]
    (folder / f"all_channels{ending}.events").write_bytes(header + b"".join(rows))
    if rows := [record(ephys.continuous_dtype, timestamp=t, samples=x) for t, x in session.blocks()]:
        (folder / f"100_CH1{ending}.continuous").write_bytes(header + b"".join(rows))
    return folder
