"""A reporter: one line for each test as it ends. verdikt sets the exit code."""

import json
import sys

MARKS = {"passed": "ok", "failed": "FAILED", "errored": "ERRORED", "skipped": "skipped", "not-run": "not run"}


def main() -> None:
    for line in sys.stdin.buffer:
        event = json.loads(line)
        # json.dumps spells out any control characters that a test put in its name.
        if event["event"] == "test-end":
            print(f"{MARKS[event['outcome']]:8}", json.dumps(f"{event['ns']}/{event['var']}"), flush=True)
        elif event["event"] == "suite-error":
            print(f"{'ERROR':8}", json.dumps(event["message"]), flush=True)


if __name__ == "__main__":
    main()
