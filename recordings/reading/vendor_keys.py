"""The mapping's keys for NWB, Phy and vendors' files."""

from visuomotor.core.schema import Schema


class VendorKeys(Schema):
    """Part of `Map`."""
