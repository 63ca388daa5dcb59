//! The `weir` program.

fn main() -> std::process::ExitCode {
    weir::commands::main(weir::commands::dispatch)
}
