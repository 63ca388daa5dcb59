//! The tools for Linux: the host's own, or Debian's cross tools.

use weir_backends::Target;

use super::Tool;

pub(super) fn is_native(target: Target) -> bool {
    target.name() == std::env::consts::ARCH
}

/// The packages of the cross compiler, of its binutils and of its C library.
fn packages(target: Target) -> [&'static str; 3] {
    match target.name() {
        _ if is_native(target) => ["gcc", "binutils", "libc6-dev"],
        "aarch64" => ["gcc-aarch64-linux-gnu", "binutils-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
        "riscv64" => ["gcc-riscv64-linux-gnu", "binutils-riscv64-linux-gnu", "libc6-dev-riscv64-cross"],
        _ => ["gcc-x86-64-linux-gnu", "binutils-x86-64-linux-gnu", "libc6-dev-amd64-cross"],
    }
}

fn program(target: Target, native: &str, cross: &str) -> String {
    if is_native(target) { native.to_owned() } else { format!("{}-{cross}", target.triple()) }
}

pub(super) fn linker(target: Target) -> Tool {
    let [usual, other] =
        ["cc", "gcc"].map(|name| Tool::program(program(target, name, "gcc"), "linking", packages(target)[0]));
    if usual.find().is_none() && other.find().is_some() { other } else { usual }
}

pub(super) fn assembler(target: Target) -> Tool {
    Tool::program(program(target, "as", "as"), "assembling", packages(target)[1])
}

/// `None` for the host.
pub(super) fn library(target: Target) -> Option<Tool> {
    let header = format!("/usr/{}/include/stdio.h", target.triple());
    (!is_native(target)).then(|| Tool::file(&header, "the C library", packages(target)[2]))
}
