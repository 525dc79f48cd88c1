luacheck --quiet crates/frameworks/lua/probe examples/greeter examples/busted
