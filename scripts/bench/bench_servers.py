"""What the nREPL and MCP servers add to a run, and how long their largest answers take."""

import json
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench_reports import write_run
from harness import CHECKOUT, Command, overhead, under

Timer = Callable[[], float]


@contextmanager
def server(name: str, project: Path, *flags: str) -> Iterator[subprocess.Popen[bytes]]:
    words = ["verdikt", name, *flags]
    with subprocess.Popen(words, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def nrepl_timer(process: subprocess.Popen[bytes]) -> Timer:
    assert process.stdout
    port = int(process.stdout.readline().rsplit(b":", 1)[1])
    client = socket.create_connection(("127.0.0.1", port))

    def run_all() -> float:
        start, tail = time.perf_counter(), b""
        client.sendall(b"d2:op14:cider/test-alle")
        while not tail.endswith(b"d6:statusl4:doneee"):
            piece = client.recv(1 << 20)
            assert piece, "the server closed the connection"
            tail = tail[-32:] + piece
        return time.perf_counter() - start

    return run_all


def mcp_timer(process: subprocess.Popen[bytes], status: str) -> Timer:
    def exchange(method: str, params: dict[str, object]) -> bytes:
        assert process.stdin and process.stdout
        request = {"jsonrpc": "2.0", "id": time.monotonic_ns(), "method": method, "params": params}
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        return process.stdout.readline()

    def run_all() -> float:
        start = time.perf_counter()
        answer = exchange("tools/call", {"name": "run_tests"})
        seconds = time.perf_counter() - start
        assert json.loads(answer)["result"]["structuredContent"]["status"] == status, answer
        return seconds

    client = {"name": "bench", "version": "1"}
    exchange("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    return run_all


def peak_mib(process: subprocess.Popen[bytes]) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def compare(case: str, project: Path, status: str, runs: int, percent: float) -> tuple[float, float]:
    """Each server beside the command that gives the same answer. Returns their peak memory."""

    def command(name: str) -> Timer:
        return lambda: Command(["verdikt", "--format", name], project, int(status == "failed")).run()[0]

    with server("nrepl", project) as nrepl, server("mcp", project) as mcp:
        timers = [nrepl_timer(nrepl), command("report"), mcp_timer(mcp, status), command("verdict")]
        rounds = [[timer() for timer in timers] for _ in range(runs + 1)][1:]
        by_nrepl, report, by_mcp, verdict = (statistics.median(times) for times in zip(*rounds, strict=True))
        overhead(f"nrepl, {case}", by_nrepl, "verdikt --format report", report, percent, 5)
        overhead(f"mcp, {case}", by_mcp, "verdikt --format verdict", verdict, percent, 5)
        return peak_mib(nrepl), peak_mib(mcp)


def run(scratch: Path) -> None:
    compare("a Lua plugin", shutil.copytree(CHECKOUT / "examples/greeter", scratch / "greeter"), "passed", 50, 0)
    for case, tests, failures in [("100,000 tests", 100_000, 100), ("10,000 failures", 10_000, 10_000)]:
        project = scratch / str(tests)
        project.mkdir()
        write_run(project / "run.jsonl", tests, failures)
        (project / "verdikt.toml").write_text('[stages]\nrunner = ["cat", "run.jsonl"]\n')
        nrepl_mib, mcp_mib = compare(case, project, "failed", 3, 25)
        under(f"nrepl, memory for {case}", nrepl_mib, 300, "MiB")
        under(f"mcp, memory for {case}", mcp_mib, 150, "MiB")
