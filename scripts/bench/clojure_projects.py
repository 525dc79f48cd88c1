"""Real Clojure projects, from Debian's source packages, with libraries from Maven Central and Debian."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from debian import apt, output
from harness import TOOLS

HOME = TOOLS / "clojure" / "projects"
ANALYZER = 'org.clojure/tools.analyzer.jvm {:mvn/version "1.2.2"}'
# Many of Trapperkeeper's libraries are published only on Clojars, so all come from Debian.
TRAPPERKEEPER_JARS = """asm beckon cheshire clj-digest clj-time clj-typesafe-config clj-yaml commons-compiler
    commons-compress core.async core.cache core.memoize cpath-clj data.priority-map dynapath fs ini4j jackson-core
    janino java.classpath joda-time kitchensink kitchensink-test lazymap log4j-over-slf4j logback-access logback-classic
    logback-core ordered plumbing puppetlabs-i18n schema slf4j-api slingshot snakeyaml tigris tools.analyzer
    tools.analyzer.jvm tools.cli tools.logging tools.macro tools.reader typesafe-config xz"""


@dataclass
class Real:
    name: str
    # The namespace under test. That of its tests has `-test` added.
    namespace: str
    folders: Sequence[str] = ("src", "test")
    from_maven: str = ""
    from_debian: str = ""

    @property
    def package(self) -> str:
        return f"{self.name.replace('.', '-')}-clojure"

    def sources(self) -> Path:
        if not list(HOME.glob(f"{self.package}-*/")):
            apt(HOME, "source", self.package)
        return next(HOME.glob(f"{self.package}-*/"))

    def jars(self) -> list[str]:
        deps = f'{{:paths [] :deps {{org.clojure/clojure {{:mvn/version "1.11.1"}} {self.from_maven}}}}}'
        jars = output(HOME, "clojure", "-Srepro", "-Sdeps", deps, "-Spath").strip().split(":")
        unpacked = HOME / f"{self.name}-libraries"
        if self.from_debian and not unpacked.exists():
            needed = output(HOME, "apt-cache", "depends", "--recurse", "--important", f"lib{self.package}")
            apt(HOME, "download", *set(re.findall(r"^lib\S+-(?:clojure|java)$", needed, re.MULTILINE)))
            for package in HOME.glob("*.deb"):
                output(HOME, "dpkg", "--extract", str(package), str(unpacked))
        return jars + [str(unpacked / f"usr/share/java/{name}.jar") for name in self.from_debian.split()]


PROJECTS = [
    Real("medley", "medley.core"),
    Real("honeysql", "honey.sql.helpers"),
    Real("instaparse", "instaparse.abnf", ["src", "test", "resources"]),
    Real("core.async", "clojure.core.async.lab", ["src/main/clojure", "src/test/clojure"], from_maven=ANALYZER),
    Real(
        "trapperkeeper",
        "puppetlabs.trapperkeeper.config",
        ["src", "test", "dev-resources"],
        from_debian=TRAPPERKEEPER_JARS,
    ),
]
