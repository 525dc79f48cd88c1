fn main() -> std::process::ExitCode {
    mcp::main()
}
