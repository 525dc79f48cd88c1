"""verdikt beside `cmake --build` and CTest, with everything built."""

from pathlib import Path

from harness import Command, beside_native

LISTS = """cmake_minimum_required(VERSION 3.20)
project(bench CXX)
enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(sum_test sum_test.cc)
target_link_libraries(sum_test GTest::gtest_main)
gtest_discover_tests(sum_test)
"""


def run(scratch: Path) -> None:
    for tests, runs in [(10, 21), (1000, 5)]:
        project = scratch / f"ctest-{tests}"
        project.mkdir(parents=True)
        (project / ".gitignore").write_text("/build\n")
        (project / "CMakeLists.txt").write_text(LISTS)
        body = "".join(f"TEST(Sum, Adds{n}) {{ EXPECT_EQ({n} + 1, {n + 1}); }}\n" for n in range(tests))
        (project / "sum_test.cc").write_text(f"#include <gtest/gtest.h>\n{body}")
        Command(["cmake", "-B", "build", "-G", "Ninja"], project).run()
        native = Command(["sh", "-c", "cmake --build build && ctest --test-dir build"], project)
        beside_native(f"CTest, {tests} tests", Command(["verdikt"], project), "cmake and ctest", native, runs)
