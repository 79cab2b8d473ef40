"""Networks as ONNX graphs: what runs on a CPU, and what `export` writes."""
