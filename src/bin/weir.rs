//! The `weir` program.

/// The graph is many small allocations, which this keeps close together.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    weir::commands::main(weir::commands::dispatch)
}
