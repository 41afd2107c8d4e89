"""From a run to a checked ONNX file."""
