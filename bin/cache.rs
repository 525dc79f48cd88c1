fn main() -> std::process::ExitCode {
    cache::main()
}
