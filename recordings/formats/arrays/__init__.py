"""Spikes in arrays of any layout, from MATLAB or NumPy. The mapping's `[variables]` name each axis."""
