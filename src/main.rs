fn main() -> std::process::ExitCode {
    fieldguard::run()
}
