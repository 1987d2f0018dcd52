from tests.jobs.sites import poor_model, site
from tests.storage.stores import bucket, disk, moto, store

__all__ = ["bucket", "disk", "moto", "poor_model", "site", "store"]
