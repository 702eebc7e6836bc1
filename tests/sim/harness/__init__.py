"""Runs PTX through the CUDA driver API, on the simulator or on a GPU."""
