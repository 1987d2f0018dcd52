"""TensorFlow and Keras, imported without their start-up chatter."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from batchcls.parallel import granted_cores

__all__ = ["keras", "tf"]


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """Native code writes to the descriptor before it has read any setting."""
    sys.stderr.flush()
    original = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"
with _muted_stderr():
    import keras
    import tensorflow as tf

    with suppress(RuntimeError):  # The host program has already started TensorFlow its own way.
        tf.config.threading.set_intra_op_parallelism_threads(granted_cores())
        tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.get_logger().setLevel("ERROR")
    tf.constant(0)  # Looks for devices now, while it cannot be heard.
