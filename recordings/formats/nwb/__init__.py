"""The parts of an NWB file, for `nwb_read` and `nwb_write`."""

# The name of our own description of a Recording, in `scratch`.
DESCRIPTION = "visuomotor"
