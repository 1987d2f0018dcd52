"""The float32 graph: the Keras network as tf2onnx converts it."""

import logging

import onnx

from batchcls.model.file import OUTPUT
from batchcls.training.backend import tf
from batchcls.training.folded import OPSET
from batchcls.training.network import IDS, Tensor, TextCNN


def plain_graph(network: TextCNN, is_multi_label: bool) -> onnx.ModelProto:
    import tf2onnx  # Slow to import, and the default export does without it.

    def probabilities(ids: Tensor) -> dict[str, Tensor]:
        return {OUTPUT: (tf.nn.sigmoid if is_multi_label else tf.nn.softmax)(network.call(ids))}

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = tf.function(probabilities, autograph=False)
    graph: onnx.ModelProto = tf2onnx.convert.from_function(function, [IDS], opset=OPSET)[0]
    return graph
