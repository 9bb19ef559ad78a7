"""From a float32 ONNX graph to an int8 one."""
