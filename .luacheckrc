-- The harness runs on every version, and asks before it uses what only some have.
std = "max"
max_line_length = 120

files["crates/frameworks/lua/probe"] = { read_globals = { "HARNESS", "copy", "import" } }
files["examples/greeter"] = { read_globals = { "cru", "expect", "test_mocks" }, std = "+busted" }
