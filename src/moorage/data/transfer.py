"""Fetching one file from a slow or unreliable server."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from time import sleep

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from moorage import __version__
from moorage.errors import InputError

LONGEST_WAIT_SECONDS = 600
LARGEST_BYTES = 2**31  # far above the 31 MB of an IAP month
_PIECE_BYTES = 2**16
_TRY_AGAIN = {408, 429, 500, 502, 503, 504}


class _Setback(Exception):
    """A failure that another attempt may get past."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


@dataclass
class _Version:
    """Which version of the file the bytes so far belong to."""

    validator: tuple[str, str] | None = None  # a header's name and value
    total: int | None = None

    def holds(self, answer: requests.Response, total: int | None) -> bool:
        """Whether a part is of this version. Some servers ignore If-Range, so its own headers must agree."""
        if self.validator is None or (total and self.total and total != self.total):
            return False
        name, value = self.validator
        # A part must repeat its ETag, but may leave out its date.
        return answer.headers.get(name, None if name == "ETag" else value) == value


def _strong_validator(answer: requests.Response) -> tuple[str, str] | None:
    """What may vouch for a resumed transfer, by RFC 9110, sections 8.8.2.2 and 13.1.5."""
    if tag := answer.headers.get("ETag"):
        return None if tag.startswith("W/") else ("ETag", tag)
    try:
        changed, sent = (parsedate_to_datetime(answer.headers[key]) for key in ("Last-Modified", "Date"))
        # A file may change twice within the second that its date names.
        return ("Last-Modified", answer.headers["Last-Modified"]) if sent > changed else None
    except (KeyError, ValueError, TypeError):
        return None


def fetch(
    url: str, path: Path, check: Callable[[Path], None], retries: int, timeout: float, backoff: float
) -> None:
    """Download `url` to `path` until `check` accepts it. A broken transfer resumes where that is safe."""
    path.write_bytes(b"")
    version = _Version()
    failures = furthest = 0
    with requests.Session() as session:
        session.headers.update({"User-Agent": f"moorage/{__version__}", "Accept-Encoding": "identity"})
        while True:
            try:
                held = path.stat().st_size
                while not _transfer(
                    session, url, path, version, timeout
                ):  # a server may send less than is asked
                    if held >= (held := path.stat().st_size):
                        raise _Setback("the server sends only a part of the file")
                check(path)
                return
            except InputError as error:
                setback = _Setback(str(error).replace(str(path), "the answer").partition(";")[0])
                path.write_bytes(b"")
            except _Setback as error:
                setback = error
            # An attempt that got further than any before does not count.
            reached = path.stat().st_size
            failures += reached < furthest + _PIECE_BYTES
            furthest = max(furthest, reached)
            if failures > retries:
                raise OSError(f"could not download {url} in {failures} attempts: {setback}; run again later")
            if setback.wait > LONGEST_WAIT_SECONDS:
                raise OSError(
                    f"could not download {url}: {setback}, and asks for {setback.wait:.0f} s; run again later"
                )
            sleep(max(setback.wait, min(backoff * 2 ** (failures - 1), LONGEST_WAIT_SECONDS)))


def _transfer(session: requests.Session, url: str, path: Path, version: _Version, timeout: float) -> bool:
    """One request, for what `path` lacks if `version` vouches for the rest. Whether the file is now whole."""
    held = path.stat().st_size if version.validator else 0
    headers = (
        {"Range": f"bytes={held}-", "If-Range": version.validator[1]} if version.validator and held else {}
    )
    try:
        with session.get(url, headers=headers, stream=True, timeout=timeout) as answer:
            part = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", answer.headers.get("Content-Range", ""))
            partial = answer.status_code in (206, 416)
            total = int(part[2]) if partial and part and part[2] != "*" else None
            if partial and not (part and int(part[1]) == held and (not held or version.holds(answer, total))):
                path.write_bytes(b"")
                raise _Setback("the server sent the wrong part of the file, or a part of another version")
            _check_status(answer, url)
            resumed = partial and held > 0
            if not resumed:
                length = answer.headers.get("Content-Length", "")
                version.validator = _strong_validator(answer)
                version.total = total if partial or not length.isdigit() else int(length)
            with path.open("ab" if resumed else "wb") as file:
                for piece in answer.iter_content(_PIECE_BYTES):
                    file.write(piece)
                    if file.tell() > LARGEST_BYTES:
                        raise OSError(
                            f"{url} is over {LARGEST_BYTES >> 30} GB, too large for one month; check the URL"
                        )
                return not partial or file.tell() >= (total or version.total or 0)
    except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        stalled = "timed out" in str(error)
        raise _Setback(
            f"no answer for {timeout:g} s" if stalled else "the connection failed or broke"
        ) from error
    except requests.RequestException as error:
        raise OSError(f"could not download {url}: {error}") from error


def _check_status(answer: requests.Response, url: str) -> None:
    status = f"the server answered {answer.status_code} {answer.reason}"
    if answer.status_code in (404, 410):
        raise FileNotFoundError(f"{url} was not found ({answer.status_code})")
    if answer.status_code in _TRY_AGAIN:
        try:
            wait = Retry().parse_retry_after(answer.headers.get("Retry-After", "0"))
        except InvalidHeader:
            wait = 0
        raise _Setback(status, wait)
    if answer.status_code not in (200, 206):
        raise OSError(
            f"could not download {url}: {status}; check the address, or fetch the files another way"
        )
