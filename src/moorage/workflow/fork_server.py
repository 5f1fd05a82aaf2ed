"""A process that imports the libraries once, and forks a copy of itself for each short job of one run.

Imports cost a job about a second, which is more than most trials take. A run calls `start`, and each job
calls `submit`; without a server, the job runs in its own process and gives the same result. The server ends
when its standard input closes, so it never outlives its run. It touches no file of the study.

Every job imports this module, so each function imports what only it needs.
"""

import json
import os
import socket
import sys

_ADDRESS_VARIABLE = "MOORAGE_FORK_SERVER"
_LONGEST_ADDRESS = 107  # bytes in the path of a Unix socket
_BACKLOG = 4096  # Snakemake limits the jobs
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def start(modules: list[str]) -> None:
    """Serve the jobs that this process starts from now on, with `modules` imported."""
    import atexit
    import subprocess
    import tempfile

    if sys.platform != "linux" or not hasattr(socket, "AF_UNIX"):  # macOS's libraries are not safe to fork
        return
    folder = tempfile.TemporaryDirectory(prefix="moorage-")  # only this user can enter it
    atexit.register(folder.cleanup)
    address = os.path.join(folder.name, "jobs")
    if len(os.fsencode(address)) > _LONGEST_ADDRESS:
        return
    os.environ[_ADDRESS_VARIABLE] = address
    command = [sys.executable, "-P", "-m", __name__, address, *modules]
    environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, "1")
    atexit.register(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment).communicate)


def submit(words: list[str]) -> int | None:
    """Run a job on the server, with this process's output streams. None means that there is no server."""
    # The server has one thread for BLAS; a job that is given more is too long to gain from it.
    if _ADDRESS_VARIABLE not in os.environ or os.environ.get("OMP_NUM_THREADS") != "1":
        return None
    with socket.socket(socket.AF_UNIX) as server:
        if server.connect_ex(os.environ[_ADDRESS_VARIABLE]) != 0:
            return None
        socket.send_fds(server, [b"\0"], [1, 2])
        server.sendall(json.dumps(words).encode() + b"\n")
        if status := server.recv(1):
            return status[0]
    sys.exit("moorage: error: the job was killed, perhaps for want of memory")


def _serve(address: str, modules: list[str]) -> None:
    import gc
    import select
    import socketserver
    import threading
    import traceback
    from contextlib import suppress
    from importlib import import_module

    from moorage.workflow.jobs import limit_threads, run_job

    class Job(socketserver.StreamRequestHandler):
        """Runs in the forked copy."""

        def handle(self) -> None:
            _, streams, _, _ = socket.recv_fds(self.request, 1, 2)
            for target, stream in enumerate(streams, start=1):
                os.dup2(stream, target)
            words = json.loads(self.rfile.readline())
            threading.Thread(target=self.end_with_caller, daemon=True).start()
            try:
                status = run_job(words)
            except Exception:
                traceback.print_exc()
                status = 1
            sys.stdout.flush()
            sys.stderr.flush()
            self.request.sendall(bytes([status]))
            os._exit(status)

        def end_with_caller(self) -> None:
            with suppress(OSError):
                self.request.recv(1)
            os._exit(1)

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        max_children = request_queue_size = _BACKLOG

    limit_threads()
    with Server(address, Job) as server, suppress(KeyboardInterrupt):
        for module in modules:
            with suppress(Exception):  # the job that needs it will say so
                import_module(module)
        gc.freeze()  # or each copy's garbage collector would touch, and so copy, every page
        while sys.stdin not in select.select([sys.stdin, server], [], [])[0]:
            server.handle_request()
            server.collect_children()


if __name__ == "__main__":
    _serve(sys.argv[1], sys.argv[2:])
