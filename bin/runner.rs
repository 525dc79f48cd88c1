fn main() -> std::process::ExitCode {
    host::conventions::register(runner::CONVENTIONS);
    runner::main()
}
