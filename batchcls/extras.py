"""A clear error where the work needs packages that the base install leaves out."""

from importlib.util import find_spec

from batchcls.errors import MissingExtraError

EVALUATE = ("sklearn", "jinja2")
MODULES = {
    "delta": ("deltalake",),
    "evaluate": EVALUATE,
    "iceberg": ("pyiceberg",),
    "train": ("tensorflow", "tf2onnx", "safetensors", "huggingface_hub", *EVALUATE),
}


def require_extra(extra: str) -> None:
    if missing := [name for name in MODULES[extra] if find_spec(name) is None]:
        raise MissingExtraError(
            f"This needs the {extra} extra, and {missing[0]} is not installed. "
            f'Install batchcls[{extra}]: in a clone, pip install ".[{extra}]".'
        )
