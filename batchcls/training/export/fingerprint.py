"""A model's id: a hash of all that decides its results."""

import hashlib

import onnx
from onnx import numpy_helper

from batchcls.model.file.card import Card
from batchcls.model.file.teacher import CONSTANT
from batchcls.stored import to_json

ID_LENGTH = 12


def fingerprint(content: bytes, card: Card) -> str:
    """Each value is hashed from how it is computed, as tf2onnx names and orders nodes at random."""
    graph = onnx.load_from_string(content).graph
    hashes = {"": b""} | {value.name: _hash(value.name.encode()) for value in graph.input}
    for constant in graph.initializer:
        array = numpy_helper.to_array(constant)
        hashes[constant.name] = _hash(f"{array.dtype} {array.shape}".encode(), array.tobytes())
    for node in graph.node:
        attributes = sorted(attribute.SerializeToString() for attribute in node.attribute)
        step = _hash(node.op_type.encode(), *attributes, *(hashes[name] for name in node.input))
        hashes |= {name: _hash(step, bytes([place])) for place, name in enumerate(node.output)}
    outputs = (hashes[value.name] for value in graph.output)
    return _hash(to_json(card).encode(), hashes.get(CONSTANT, b""), *outputs).hex()[:ID_LENGTH]


def _hash(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()
