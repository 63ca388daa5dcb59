//! LLVM's assembler, against which the tests check each table of instructions.

use std::io::Write;
use std::process::{Command, Stdio};

/// What `llvm-mc` writes for an input.
fn run(arguments: &[&str], input: String) -> Vec<u8> {
    let spawn = |name| Command::new(name).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = ["llvm-mc-19", "llvm-mc"]
        .into_iter()
        .find_map(|name| spawn(name).ok())
        .expect("llvm-mc is missing: install the package llvm-19");
    let mut stdin = child.stdin.take().unwrap();
    let writer = std::thread::spawn(move || stdin.write_all(input.as_bytes()).unwrap());
    let output = child.wait_with_output().unwrap();
    writer.join().unwrap();
    assert!(output.status.success());
    output.stdout
}

/// The lines of instructions that it prints, without the comments that begin with `comment`.
pub(crate) fn lines(arguments: &[&str], comment: char, input: String) -> Vec<String> {
    let lines = String::from_utf8(run(arguments, input)).unwrap();
    let lines = lines.lines().map(|line| line.split(comment).next().unwrap().trim().to_string());
    lines.filter(|line| !line.is_empty() && !line.starts_with('.')).collect()
}

pub(crate) fn disassemble(arguments: &[&str], comment: char, bytes: &[u8]) -> Vec<String> {
    lines(&[arguments, &["--disassemble"]].concat(), comment, bytes.iter().map(|byte| format!("{byte:#x} ")).collect())
}

/// Checks that each text assembles to its bytes.
pub(crate) fn check_bytes(arguments: &[&str], samples: &[(String, Vec<u8>)]) {
    let text: Vec<&str> = samples.iter().map(|sample| &*sample.0).collect();
    let object = run(&[arguments, &["-filetype=obj"]].concat(), text.join("\n") + "\n");
    let field = |offset: usize| u32::from_le_bytes(object[offset..offset + 4].try_into().unwrap()) as usize;
    // Where the section headers begin, their size, and where each has its section's offset.
    let (table, stride, place) = if object[4] == object::elf::ELFCLASS64 { (40, 64, 24) } else { (32, 40, 16) };
    let is_code = |header: &usize| field(header + 8) & object::elf::SHF_EXECINSTR as usize != 0;
    let mut code = &object[field((field(table)..).step_by(stride).find(is_code).unwrap() + place)..];
    for (text, bytes) in samples {
        assert_eq!(code.split_off(..bytes.len()).unwrap(), bytes, "for `{text}`");
    }
}
