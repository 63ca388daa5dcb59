//! Reads the versioned TOML files that steer a compilation. Every fault names the file, the line and the key.
//!
//! Serde gives the key of a fault in a well-formed file. In a damaged one, the key is read off the line.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

/// The name and the text of a file.
#[derive(Clone, Copy, Debug)]
pub struct TomlFile<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TomlError {
    pub file: String,
    pub line: usize,
    /// Dotted, with `[N]` for an element of an array.
    pub key: String,
    pub problem: String,
}

impl fmt::Display for TomlError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let key: String = self.key.chars().take(80).map(|it| if it.is_control() { '?' } else { it }).collect();
        write!(formatter, "{}:{}: `{key}`: {}", self.file, self.line, self.problem)
    }
}

impl std::error::Error for TomlError {}

impl<'a> TomlFile<'a> {
    /// Refuses bytes that are not UTF-8.
    pub fn from_bytes(name: &'a str, bytes: &'a [u8]) -> Result<TomlFile<'a>, TomlError> {
        str::from_utf8(bytes).map(|text| TomlFile { name, text }).map_err(|error| {
            TomlFile { name, text: &String::from_utf8_lossy(bytes) }
                .damage(error.valid_up_to(), "this is not UTF-8 text")
        })
    }

    /// Checks that the key `version` is from 1 to `latest`, and reads the other keys as a `T`, which should deny
    /// unknown fields.
    pub fn read<T: DeserializeOwned>(self, latest: u32) -> Result<T, TomlError> {
        let mut table = DeTable::parse(self.text).map_err(|error| self.damage(start(&error), error.message()))?;
        let version = table.get_mut().remove("version");
        let version = version.ok_or_else(|| self.at(0, "version", "this key is missing"))?;
        let number = version.get_ref().as_integer().and_then(|it| u32::from_str_radix(it.as_str(), it.radix()).ok());
        if !number.is_some_and(|number| (1..=latest).contains(&number)) {
            let written = self.text[version.span()].lines().next().unwrap_or_default();
            let known = if latest == 1 { "version 1".to_owned() } else { format!("versions 1 to {latest}") };
            let problem = format!("the file has version {written}, but this weir reads {known}");
            return Err(self.at(version.span().start, "version", &problem));
        }
        serde_path_to_error::deserialize(Deserializer::from(table)).map_err(|error| self.misfit(&error))
    }

    /// A fault that the caller found in what it read, at a key such as `branch.taken` or `decision[2].line`. The line
    /// is that of as much of the key as the file has.
    pub fn fault(self, key: &str, problem: &str) -> TomlError {
        let (table, _) = DeTable::parse_recoverable(self.text);
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let mut value = &root;
        for step in key.split(['.', '[']) {
            let index = step.strip_suffix(']').and_then(|digits| digits.parse::<usize>().ok());
            match index.map_or_else(|| value.get_ref().get(step), |index| value.get_ref().get(index)) {
                Some(inner) => value = inner,
                None => break,
            }
        }
        self.at(value.span().start, key, problem)
    }

    /// The text with a dotted key set to a value, without its comments. A value that is not TOML is taken as a string.
    pub fn with(self, key: &str, value: &str) -> Result<String, TomlError> {
        let mut root: toml::Table = self.text.parse().map_err(|error| self.damage(start(&error), error.message()))?;
        let steps: Vec<&str> = key.split('.').collect();
        let (last, parents) = steps.split_last().expect("splitting gives at least one piece");
        let mut table = &mut root;
        for &step in parents {
            let inner = table.entry(step).or_insert_with(|| toml::Table::new().into());
            table = inner.as_table_mut().ok_or_else(|| self.fault(key, &format!("`{step}` has no keys")))?;
        }
        table.insert((*last).to_owned(), value.parse().unwrap_or_else(|_| value.into()));
        Ok(root.to_string())
    }

    fn at(self, offset: usize, key: &str, problem: &str) -> TomlError {
        let line = 1 + self.text.bytes().take(offset).filter(|&it| it == b'\n').count();
        TomlError { file: self.name.to_owned(), line, key: key.to_owned(), problem: problem.to_owned() }
    }

    /// A fault in the syntax. Its key is the last one that begins a line up to there, under the last header.
    fn damage(self, offset: usize, problem: &str) -> TomlError {
        let fault = self.at(offset, "", problem);
        let (mut table, mut key) = ("", "");
        for (number, line) in (1..=fault.line).zip(self.text.lines().map(str::trim)) {
            if line.starts_with('[') {
                (table, key) = (line.trim_start_matches('[').split(']').next().unwrap_or_default().trim(), "");
            } else if line.starts_with(|it: char| it.is_alphanumeric() || it == '_') || number == fault.line {
                let word = line.split(['=', ' ', '\t', '#']).next().unwrap_or_default();
                let is_named = line.contains('=') || word.starts_with(char::is_alphabetic) || key.is_empty();
                key = if is_named && !word.is_empty() && !word.starts_with('{') { word } else { key };
            }
        }
        let key = [table, key].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(".");
        TomlError { key: if key.is_empty() { "version".to_owned() } else { key }, ..fault }
    }

    /// A key that is unknown or missing, or a value of the wrong type or out of range.
    fn misfit(self, error: &serde_path_to_error::Error<toml::de::Error>) -> TomlError {
        let mut key = String::new();
        for segment in error.path() {
            match segment {
                Segment::Seq { index } => key += &format!("[{index}]"),
                // `Spanned` reads its parts under names of its own.
                Segment::Map { key: name } if !name.starts_with("$__") => key += &format!(".{name}"),
                Segment::Map { .. } | Segment::Enum { .. } | Segment::Unknown => {}
            }
        }
        let message = error.inner().message();
        let problem = if let Some(name) = message.strip_prefix("missing field `") {
            key += &format!(".{}", name.trim_end_matches('`'));
            "this key is missing".to_owned()
        } else {
            let words = [
                ("unknown field", "unknown key"),
                ("expected f32", "expected a number"),
                ("expected f64", "expected a number"),
                ("expected u8", "expected a whole number up to 255"),
                ("expected u16", "expected a whole number up to 65,535"),
                ("expected u32", "expected a whole number below 2^32"),
                ("expected u64", "expected a whole number that is not negative"),
                ("expected i64", "expected a whole number"),
                ("expected struct", "expected a table for"),
                ("expected a sequence", "expected an array"),
                ("expected a map", "expected a table"),
            ];
            words.iter().fold(message.to_owned(), |message, (serde, plain)| message.replace(serde, plain))
        };
        let key = key.trim_start_matches('.');
        error.inner().span().map_or_else(|| self.fault(key, &problem), |span| self.at(span.start, key, &problem))
    }
}

fn start(error: &toml::de::Error) -> usize {
    error.span().map_or(0, |span| span.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        row: Vec<Row>,
    }

    #[derive(Debug, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Row {
        size: u8,
    }

    const TEXT: &str = "version = 1\n[[row]]\nsize = 3\n\n[[row]]\nsize = 4\n";

    #[test]
    fn each_kind_of_fault_has_its_line_and_key() {
        let read = |text: &str| TomlFile { name: "f", text }.read::<Sample>(1);
        assert_eq!(read(TEXT).unwrap().row[1].size, 4);
        for (from, to, beginning) in [
            ("size = 4", "size = 400", "f:6: `row[1].size`: invalid value"),
            ("size = 4", "size = 'a'", "f:6: `row[1].size`: invalid type"),
            ("size = 4", "sise = 4", "f:6: `row[1].sise`: unknown key"),
            ("size = 4", "", "f:5: `row[1].size`: this key is missing"),
            ("size = 4", "size 4", "f:6: `row.size`: "),
            ("size = 4", "size = ", "f:6: `row.size`: "),
            ("size = 4", "size = 4\nsize = 5", "f:7: `row.size`: duplicate key"),
            ("3\n\n[[row]]", "3\n\n[[row", "f:5: `row`: "),
            ("version = 1", "version = 2", "f:1: `version`: the file has version 2"),
            ("version = 1", "version = 'one'", "f:1: `version`: "),
            ("version = 1", "", "f:1: `version`: this key is missing"),
        ] {
            let message = read(&TEXT.replace(from, to)).unwrap_err().to_string();
            assert!(message.starts_with(beginning), "{to}: {message}");
        }
    }

    #[test]
    fn later_faults_and_stray_bytes_have_theirs() {
        let file = TomlFile { name: "f", text: TEXT };
        assert_eq!(file.fault("row[1].size", "too even").to_string(), "f:6: `row[1].size`: too even");
        assert_eq!(file.fault("row[1].absent", "").line, 5);
        let error = TomlFile::from_bytes("f", b"version = 1\n[a]\nb = \xff").unwrap_err();
        assert_eq!((error.line, error.key.as_str()), (3, "a.b"));
    }
}
