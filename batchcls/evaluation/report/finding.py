"""What a chart means, in plain words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str
    is_warning: bool = False
