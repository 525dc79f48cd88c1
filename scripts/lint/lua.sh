luacheck --quiet crates/runner/src/adapters/lua examples/greeter examples/busted
