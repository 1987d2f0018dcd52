"""From labelled rows to a model folder. The only home of TensorFlow."""
