fn main() -> std::process::ExitCode {
    nrepl::main()
}
