"""A rerun of tests that a live REPL has loaded, beside evaluating `run-tests` there."""

import json
import shutil
import socket
import statistics
import subprocess
import time
from pathlib import Path

from bench_servers import Timer, server
from harness import CHECKOUT, TOOLS, Command, overhead

NS = "shop.passing-test"
RUNS = 100


class Session:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.keys: dict[str, str] = {}
        self.keys["session"] = self.ask(op="clone").split(b"new-session36:")[1][:36].decode()

    def ask(self, **request: str) -> bytes:
        words = (word for pair in sorted({**self.keys, **request}.items()) for word in pair)
        self.socket.sendall(f"d{''.join(f'{len(word)}:{word}' for word in words)}e".encode())
        answer = b""
        while not answer.endswith(b"6:statusl4:doneee"):
            # Otherwise most of the peer's time is a wait of 40 ms for an acknowledgement.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            piece = self.socket.recv(1 << 16)
            assert piece, "the server closed the connection"
            answer += piece
        return answer

    def seconds(self, sign: bytes, **request: str) -> float:
        start = time.perf_counter()
        answer = self.ask(**request)
        assert sign in answer, answer
        return time.perf_counter() - start


def port_of(process: subprocess.Popen[bytes]) -> int:
    assert process.stdout
    return int(process.stdout.readline().rsplit(b":", 1)[1])


def compare(project: Path, port: int) -> None:
    command, direct = Command(["verdikt", "--repl", "--ns", NS], project), Session(port)
    with server("nrepl", project, "--upstream", str(port)) as proxy:
        editor = Session(port_of(proxy))
        timers: list[Timer] = [
            lambda: command.run()[0],
            lambda: editor.seconds(b"4:faili0e", op="cider/test", ns=NS),
            lambda: direct.seconds(b":fail 0", op="eval", code=f"(clojure.test/run-tests '{NS})"),
        ]
        # The first half warms the JVM up.
        rounds = [[timer() for timer in timers] for _ in range(2 * RUNS)][RUNS:]
    by_command, by_proxy, peer = (statistics.median(times) for times in zip(*rounds, strict=True))
    overhead("--repl, a loaded namespace", by_command, "run-tests", peer, 0, 20)
    overhead("nrepl --upstream, the same", by_proxy, "run-tests", peer, 0, 20)


def run(scratch: Path) -> None:
    project = shutil.copytree(CHECKOUT / "examples/shop", scratch / "shop")
    classpath = ["src", "test", *(TOOLS / "clojure/1.11.1").read_text().strip().split(":")]
    (project / "verdikt.toml").write_text(f'[[suite]]\nframework = "clojure"\nclasspath = {json.dumps(classpath)}\n')
    words = ["java", "-cp", ":".join([*classpath, "/usr/share/java/nrepl.jar"]), "clojure.main", "-m", "nrepl.cmdline"]
    with subprocess.Popen(words, cwd=project, stdout=subprocess.PIPE) as repl:
        try:
            port = port_of(repl)
            while not (project / ".nrepl-port").exists():
                time.sleep(0.01)
            compare(project, port)
        finally:
            repl.terminate()
