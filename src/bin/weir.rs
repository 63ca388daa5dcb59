//! The `weir` program.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: weir::allocator::Allocator = weir::allocator::Allocator;

fn main() -> std::process::ExitCode {
    weir::commands::main(weir::commands::dispatch)
}
