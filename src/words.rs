//! Arguments as text, whatever their bytes. A byte that is not UTF-8 stands as a character of private use, until the word
//! becomes a path or goes to a tool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The character for a byte is this much greater.
const FIRST: u32 = 0x10_ff00;

fn escaped_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST).map(|byte| byte as u8)
}

pub(crate) fn from_bytes(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| char::from_u32(FIRST + u32::from(byte));
    let mut word = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => word.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => word.push(character),
            }
        }
        word.extend(chunk.invalid().iter().filter_map(escape));
    }
    word
}

pub(crate) fn bytes(word: &str) -> Vec<u8> {
    word.chars()
        .flat_map(|it| escaped_byte(it).map_or_else(|| it.to_string().into_bytes(), |byte| vec![byte]))
        .collect()
}

pub(crate) fn argument(word: &str) -> OsString {
    OsString::from_vec(bytes(word))
}

pub(crate) fn path(word: &str) -> PathBuf {
    argument(word).into()
}

/// For the words that are used as text. An error is a message about a wrong call.
pub(crate) fn require_text(word: &str) -> Result<(), String> {
    match word.chars().any(|it| escaped_byte(it).is_some()) {
        true => Err(format!("the argument '{}' is not UTF-8", argument(word).display())),
        false => Ok(()),
    }
}
