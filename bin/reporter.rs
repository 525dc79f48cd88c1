fn main() -> std::process::ExitCode {
    host::conventions::register(runner::CONVENTIONS);
    reporter::main()
}
