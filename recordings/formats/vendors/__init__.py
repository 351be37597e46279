"""The Neo readers that we use, by suffix.

Neo is not asked to choose: some of its readers open pickles, fetch a vendor's library, or take any bytes
for a signal at a rate that they make up.
"""

from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

VENDOR_FILES = {
    ".nix": "NixIO",
    ".nev": "BlackrockIO",
    ".plx": "PlexonIO",
    ".nex": "NeuroExplorerIO",
    ".smr": "Spike2IO",
    ".f32": "BrainwareF32IO",
    ".src": "BrainwareSrcIO",
}
# A folder that holds such a file is one recording.
VENDOR_FOLDERS = {
    ".nse": "NeuralynxIO",
    ".ntt": "NeuralynxIO",
    ".tsq": "TdtIO",
    ".mpx": "AlphaOmegaIO",
    ".spikes": "OpenEphysIO",
}


def read(source: Source) -> Recording:
    from visuomotor.recordings.formats import neo_files

    return neo_files.read(source)
