"""Running an ONNX graph on the calling thread."""

import onnxruntime as ort

INPUT, OUTPUT = "ids", "probabilities"

ort.disable_telemetry_events()  # In case the host program imported onnxruntime before us.


def open_graph(content: bytes) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan for every shape, and ours all differ.
    options.log_severity_level = 4
    return ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])
