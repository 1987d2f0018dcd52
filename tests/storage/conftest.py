from tests.storage.stores import bucket, disk, moto, store

__all__ = ["bucket", "disk", "moto", "store"]
