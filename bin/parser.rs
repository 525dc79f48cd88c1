fn main() -> std::process::ExitCode {
    parser::main()
}
