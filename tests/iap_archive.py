"""A loopback server with the IAP archive's layout, and the faults of a bad connection on demand.

Temperature is COBE-SST2 if its file is given, and simulated otherwise. Salinity is always simulated.
"""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import netCDF4
import numpy as np

from moorage.data import iap

LAT, LON, DEPTHS = np.arange(-89.5, 90), np.arange(1.0, 361), np.array([1.0, 5.0, 10.0])


def surface(var, month, cobe=None):
    """The top level, (lat, lon), with NaN on land."""
    year, number = iap.parse_month(month)
    count = 12 * (year - 1950) + number - 1
    if cobe is None:
        rng = np.random.default_rng([year, number])
        y, x = np.radians(LAT)[:, None], np.radians(LON)
        waves = sum(rng.normal() / k * np.sin(2 * k * x + k) * np.cos(3 * k * y) for k in range(1, 7))
        values = 28 * np.cos(y) ** 2 - 3 * np.sin(y) * np.cos(count * np.pi / 6) + waves
        values += 0.02 * rng.normal(size=values.shape)
        values[(LAT[:, None] > 20) & (LON > 60) & (LON < 120)] = np.nan
    else:
        values = np.full((len(LAT), len(LON)), np.nan)
        with netCDF4.Dataset(cobe) as source:
            rows, columns = np.searchsorted(LAT, source["lat"][:]), np.searchsorted(LON, source["lon"][:])
            values[np.ix_(rows, columns)] = source["sst"][count % len(source["time"])].filled(np.nan)
    if var == "salinity":
        values = 33.5 + 0.04 * values + 0.3 * np.sin(values / 3)
    return values.astype(np.float32)


def write_month(path, var, month, values):
    """One file as the archive has it: NetCDF-3, no time axis on the variable, and 999 undeclared."""
    year, number = iap.parse_month(month)
    path.parent.mkdir(parents=True, exist_ok=True)
    with netCDF4.Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.StartYear, file.StartMonth = str(year), str(number)
        for name, axis in {
            "lat": LAT,
            "lon": LON,
            "time": [100 * year + number],
            "depth_std": DEPTHS,
        }.items():
            file.createDimension(name, len(axis))
            file.createVariable(name, "f4", name)[:] = axis
        variable = file.createVariable(var, "f4", ("lat", "lon", "depth_std"))
        variable.units = "degree Celsius" if var == "temp" else "g/kg"
        variable[:] = np.nan_to_num(values[..., None] - 0.01 * (DEPTHS - 1), nan=999)
    os.utime(path, (1.7e9, 1.7e9))  # published long before it is fetched


class IapArchive:
    """`root` is its URL and `folder` its files. `requests` lists each path asked for, `ranges` each Range."""

    def __init__(self, folder, months, cobe=None, honours_range=True):
        self.folder, self.honours_range = Path(folder) / "iap-archive", honours_range
        self.etag = None  # a function of the file's bytes
        self.most_bytes = None  # of an answer to a Range
        self.requests, self.ranges, self._faults = [], [], []
        self._closing = threading.Event()
        for month in months:
            top = surface("temp", month, cobe), surface("salinity", month, cobe)
            for product, values in zip(iap.PRODUCTS.values(), top, strict=True):
                write_month(self.folder / iap.month_path(product.pattern, month), product.var, month, values)

    def fail(self, part_of_path, fault, times=1):
        """Spoil the next answers: "drop", "truncate", "stall", "html", "wrong_month", or an HTTP status.

        "replace" drops the connection, and then publishes a new version of the same size and date.
        """
        self._faults += [(part_of_path, fault)] * times

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.archive = self
        self.root = f"http://127.0.0.1:{self._server.server_port}/ftp/cheng/"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _next_fault(self, path):
        for entry in self._faults:
            if entry[0] in path:
                self._faults.remove(entry)
                return entry[1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        archive = self.server.archive
        archive.requests.append(self.path)
        archive.ranges.append(self.headers.get("Range"))
        fault, file = archive._next_fault(self.path), archive.folder / self.path.removeprefix("/ftp/cheng/")
        if isinstance(fault, int) or not file.is_file():
            return self._send(fault or 404, b"", {"Retry-After": "1"} if fault == 429 else {})
        if fault == "html":
            return self._send(200, b"<!DOCTYPE html><html><body>Down for maintenance</body></html>")
        if fault == "wrong_month":
            file = next(other for other in sorted(file.parent.iterdir()) if other != file)
        body = file.read_bytes()
        if fault == "truncate":  # complete as far as HTTP can tell
            return self._send(200, body[:-100])
        status, headers = 200, {"Last-Modified": self.date_time_string(file.stat().st_mtime)}
        if archive.etag:
            headers["ETag"] = archive.etag(body)
        if archive.honours_range and self.headers.get("Range"):  # and never If-Range
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            end = min(len(body), start + (archive.most_bytes or len(body)))
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(body)}"
            status, body = 206, body[start:end]
        if fault == "replace":
            with netCDF4.Dataset(file, "a") as old:
                old["temp"][:] = np.where(old["temp"][:] == 999, 999, old["temp"][:] + 1)
            os.utime(file, (1.7e9, 1.7e9))
        self._send(
            status, body, headers, sent=len(body) // 2 if fault in ("drop", "stall", "replace") else None
        )
        if fault == "stall":
            archive._closing.wait()

    def _send(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *arguments):
        pass
