//! The `weir-cc` program: `weir cc` under a name that can stand in `make CC=`.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: weir::allocator::Allocator = weir::allocator::Allocator;

fn main() -> std::process::ExitCode {
    weir::commands::main(weir::commands::cc::run)
}
