"""Passes over ONNX graphs, for the exporter and the C generator. They need the package `onnx`."""
