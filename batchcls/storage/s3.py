"""S3, or a store that speaks its protocol."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow.fs as pafs

from batchcls.storage.stores import BLOCK_BYTES, Store, stream

# What a URI's query may set, and the variables that stand in for it.
SETTINGS = {
    "region": ("AWS_REGION", "AWS_DEFAULT_REGION"),
    "endpoint_override": ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"),
    "scheme": (),
    "tls_ca_file_path": (),
    "request_timeout": (),
}
REQUEST_TIMEOUT = 4  # Seconds without a byte.
RETRIES = 9  # Their waits double from 50 ms, and add up to 13 s.
FIRST_WAIT, UPLOAD_RETRY_SECONDS = 0.05, 12
_LASTING = re.compile("ACCESS_DENIED|NO_SUCH_BUCKET")  # Not worth the wait.
UPLOAD_PATIENCE = 4  # Times the timeout: a store may be silent while it joins an object's parts.
UPLOAD_ATTEMPTS = 6


class S3(Store):
    def __init__(self, bucket: str, query: dict[str, str], login: tuple[str, str] | None) -> None:
        """Raises OSError or ValueError."""
        if unknown := query.keys() - SETTINGS.keys():
            raise ValueError(f"its query may set {', '.join(SETTINGS)}, but not {min(unknown)}")
        settings: dict[str, Any] = {}
        for name, variables in SETTINGS.items():
            if given := [v for v in (query.get(name), *map(os.environ.get, variables)) if v]:
                settings[name] = given[0]
        if "region" not in settings and "endpoint_override" not in settings:
            settings["region"] = pafs.resolve_s3_region(bucket)
        if login:
            settings["access_key"], settings["secret_key"] = login
        timeout = float(settings.get("request_timeout", REQUEST_TIMEOUT))
        self._settings: dict[str, Any] = settings | {
            "request_timeout": timeout,
            "connect_timeout": timeout,
        }
        super().__init__(self._client(RETRIES))
        self._once = self._client(retries=0)  # Made now: later it would wait for every request.

    def upload(self, source: Path, path: str, temporary: str) -> None:
        if source.stat().st_size > BLOCK_BYTES:
            self._upload_in_parts(source, path)
            return None
        # Arrow's own retries go by count, and it takes ten seconds to notice each stalled upload.
        wait, deadline = FIRST_WAIT, time.monotonic() + UPLOAD_RETRY_SECONDS
        while True:
            try:
                # One request, in a thread, where no signal can fall between opening and filling it.
                with ThreadPoolExecutor(1) as uploader:
                    return uploader.submit(stream, source, self._once, path).result()
            except OSError as error:
                if time.monotonic() > deadline or _LASTING.search(str(error)):
                    raise
            time.sleep(wait)
            wait *= 2

    def variables(self) -> dict[str, str]:
        """The settings, under the names that other clients of S3 know."""
        given = {
            "AWS_REGION": self.fs.region,
            "AWS_ENDPOINT_URL": self._endpoint,
            "AWS_ALLOW_HTTP": "true" if (self._endpoint or "").startswith("http:") else None,
            "AWS_ACCESS_KEY_ID": self._settings.get("access_key"),
            "AWS_SECRET_ACCESS_KEY": self._settings.get("secret_key"),
        }
        return {name: value for name, value in given.items() if value}

    @property
    def _endpoint(self) -> str | None:
        endpoint: str | None = self._settings.get("endpoint_override")
        if endpoint and "://" not in endpoint:
            return f"{self._settings.get('scheme', 'https')}://{endpoint}"
        return endpoint

    def _upload_in_parts(self, source: Path, path: str) -> None:
        """Arrow cannot abort such an upload: it would publish the parts that it had sent."""
        from boto3.exceptions import Boto3Error  # Slow to import, and small outputs do without.
        from boto3.s3.transfer import TransferConfig
        from botocore.exceptions import BotoCoreError, ClientError

        in_turn = TransferConfig(multipart_threshold=BLOCK_BYTES, use_threads=False)
        try:
            with source.open("rb") as file:
                self._uploader().upload_fileobj(file, *path.split("/", 1), Config=in_turn)
        except (Boto3Error, BotoCoreError, ClientError) as error:
            raise OSError(str(error)) from error

    def _uploader(self) -> Any:
        from boto3 import Session
        from botocore.config import Config

        settings, endpoint = self._settings, self._endpoint
        config = Config(
            connect_timeout=settings["connect_timeout"],
            read_timeout=UPLOAD_PATIENCE * settings["request_timeout"],
            retries={"mode": "standard", "total_max_attempts": UPLOAD_ATTEMPTS},
            request_checksum_calculation="when_required",  # Not every store takes the newer ones.
            s3={"addressing_style": "path" if endpoint else "auto"},
        )
        return Session(settings.get("access_key"), settings.get("secret_key")).client(
            "s3",
            region_name=self.fs.region or None,
            endpoint_url=endpoint,
            verify=settings.get("tls_ca_file_path"),
            config=config,
        )

    def _probe(self, folder: str) -> None:
        self._once.get_file_info(folder)

    def _client(self, retries: int) -> pafs.S3FileSystem:
        return pafs.S3FileSystem(
            **self._settings,
            retry_strategy=pafs.AwsDefaultS3RetryStrategy(retries),
            allow_delayed_open=True,  # A small object goes up in a single request.
            background_writes=False,
        )
