//! The `weir-cc` program: `weir cc` under a name that can stand in `make CC=`.

fn main() -> std::process::ExitCode {
    weir::commands::main(weir::commands::cc::run)
}
