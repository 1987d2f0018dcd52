"""The accurate rival: the teacher's encoder on every row, under tuned logistic regression.

It gets the same layers, prefix and lengths as the teacher, in onnxruntime's own 8 bits.
"""

import json
from dataclasses import asdict

import numpy as np

from batchcls.model.file.graph import open_graph
from batchcls.model.file.teacher import Reader, Reading, equal_lengths

ENCODER = "intfloat/e5-small-v2"


def train(texts, y, model):
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.preprocessing import StandardScaler

    from batchcls.training.graphs import IDS, Graph
    from batchcls.training.teacher.graph import EncoderGraph
    from batchcls.training.teacher.transformer import load_transformer

    transformer, graph = load_transformer(ENCODER), Graph()
    EncoderGraph(graph, transformer, is_int8=False).vectors(transformer.depths)
    exact = graph.model({"ids": IDS}, {"vectors": (onnx.TensorProto.FLOAT, None)})
    quantize_dynamic(exact, model / "encoder.onnx", ["MatMul"], per_channel=True)
    (model / "reading.json").write_text(json.dumps(asdict(transformer.reading)))
    scaler = StandardScaler()
    vectors = scaler.fit_transform(_encoder(model)(texts))
    grid = {"C": [0.001, 0.003, 0.01, 0.03, 0.1, 1]}
    search = GridSearchCV(LogisticRegression(max_iter=300), grid, cv=KFold(5)).fit(vectors, y)
    matrix = search.best_estimator_.coef_ / scaler.scale_
    bias = search.best_estimator_.intercept_ - matrix @ scaler.mean_
    if len(bias) == 1:
        matrix, bias = np.vstack([0 * matrix, matrix]), np.append(0, bias)
    np.savez(model / "head.npz", matrix=matrix.T.astype("f4"), bias=bias)


def load(model):
    encode, head = _encoder(model), dict(np.load(model / "head.npz"))

    def predict(texts):
        logits = encode(texts) @ head["matrix"] + head["bias"]
        return logits.argmax(1), 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)

    return predict


def _encoder(model):
    session = open_graph((model / "encoder.onnx").read_bytes())
    reader = Reader(Reading(**json.loads((model / "reading.json").read_text())))

    def encode(texts):
        tokens = reader.encode(texts)
        calls = list(equal_lengths(tokens))
        vectors = np.vstack([session.run(None, {"ids": tokens.padded(rows)})[0] for rows in calls])
        return vectors[np.concatenate(calls).argsort()]

    return encode
