"""The files of acquisition systems, and NIX.

Each module says what its format holds, as `Segment`s, and `assembling` makes a Recording of them. The records
are decoded here because Neo's readers drop what decides who fired when: unit numbers, pauses, the clock's
zero and the direction of an edge. The tests write each format with Neo's layouts, and let Neo read it too.
"""

from importlib import import_module

from visuomotor.recordings.formats.vendors.records import list_folder
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

VENDOR_FILES = {
    ".nix": "nix",
    ".nev": "blackrock",
    ".plx": "plexon",
    ".nex": "neuroexplorer",
    ".smr": "spike2",
    ".f32": "brainware",
}
# A folder that holds such a file is one recording.
VENDOR_FOLDERS = {
    ".nse": "neuralynx",
    ".nst": "neuralynx",
    ".ntt": "neuralynx",
    ".tsq": "tdt",
    ".mpx": "alpha_omega",
    ".spikes": "open_ephys",
}


def read(source: Source) -> Recording:
    path = source.path
    if path.is_dir():
        list_folder(source)
        suffixes = [file.suffix.lower() for file in sorted(path.iterdir())]
        module = next(VENDOR_FOLDERS[suffix] for suffix in suffixes if suffix in VENDOR_FOLDERS)
    else:
        module = VENDOR_FILES[path.suffix.lower()]
    return import_module(f"{__name__}.{module}").read(source)
