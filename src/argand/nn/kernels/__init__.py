"""Numba kernels for the CPU. Each stands beside a torch definition that gives the same result.

Layers import them on first use, so that building a network does not load Numba.
"""
