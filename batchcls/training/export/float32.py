"""The float32 graph: the Keras network as tf2onnx converts it."""

import logging

import onnx

from batchcls.model.file.graph import OUTPUT
from batchcls.training.backend import tf
from batchcls.training.blend.calibration import Link
from batchcls.training.cnn.network import IDS, Tensor, TextCNN
from batchcls.training.graphs import OPSET


def plain_graph(network: TextCNN, link: Link) -> onnx.ModelProto:
    import tf2onnx  # Slow to import, and the default export does without it.

    def probabilities(ids: Tensor) -> dict[str, Tensor]:
        plain = (tf.nn.sigmoid if link.is_multi_label else tf.nn.softmax)(network.call(ids))
        return {OUTPUT: plain * (1 - link.doubt) + link.floor}

    logging.getLogger("tf2onnx").setLevel(logging.ERROR)
    function = tf.function(probabilities, autograph=False)
    graph: onnx.ModelProto = tf2onnx.convert.from_function(function, [IDS], opset=OPSET)[0]
    return graph
