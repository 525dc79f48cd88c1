"""Lets pytest-cov judge a run that `-j` has split as a whole. PYTEST_DONT_REWRITE

Each process of `-j` measures into a folder of its own. The last to finish adds the others' data to its
own, and alone writes reports and checks the threshold.
"""

from __future__ import annotations

import json
import os
import shutil
from fcntl import LOCK_EX, flock
from typing import Any

from .channel import Event


class Share:
    """Make it before pytest-cov starts."""

    def __init__(self, settings: Event, options: Any) -> None:
        from coverage import Coverage  # type: ignore[import-not-found]

        self.folder, self.count = settings["folder"], settings["count"]
        self.project_file = os.path.abspath(Coverage(config_file=options.cov_config).config.data_file)
        self.own_file = os.path.join(self.folder, str(os.getpid()), ".coverage")
        self.is_complete = settings["is-complete"]
        os.makedirs(os.path.dirname(self.own_file))
        os.environ["COVERAGE_FILE"] = self.own_file

    def join(self, plugin: Any) -> None:
        finish = plugin.cov_controller.finish

        def finish_and_pool() -> None:
            finish()
            self.pool(plugin.cov_controller.cov, plugin.options)

        plugin.cov_controller.finish = finish_and_pool

    def pool(self, measured: Any, options: Any) -> None:
        with open(os.path.join(self.folder, "finished"), "a+", encoding="utf-8") as finished:
            flock(finished, LOCK_EX)
            finished.seek(0)
            others = [json.loads(line) for line in finished]
            finished.write(json.dumps([self.own_file, self.is_complete]) + "\n")
        is_last = len(others) + 1 == self.count
        if not (is_last and self.is_complete and all(is_complete for _, is_complete in others)):
            options.cov_fail_under = 0
        if not is_last:
            options.cov_report = {}
            return
        files = [file for file, _ in others] + ([self.project_file] if options.cov_append else [])
        measured.combine([file for file in files if os.path.isfile(file)], keep=True)
        measured.save()
        if os.path.isfile(self.own_file):
            os.makedirs(os.path.dirname(self.project_file), exist_ok=True)
            shutil.copyfile(self.own_file, self.project_file)
