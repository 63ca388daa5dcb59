//! The source text of a page: the lines that its items name, with what lies near them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use weir_graph::Location;

/// A line is shown if one that is named lies within so many of it.
const REACH: u32 = 25;
const LONGEST_LINE: usize = 500;

/// The files of all targets, under the page's own numbers.
#[derive(Default)]
pub(super) struct Sources {
    files: Vec<(String, BTreeSet<u32>)>,
}

impl Sources {
    /// The page's number for the file of a place, which is to be shown. `files` are its compilation's.
    pub fn name(&mut self, files: &[String], at: Location) -> usize {
        let Some(name) = files.get(usize::from(at.file)).filter(|_| at.line > 0) else { return 0 };
        let number = self.files.iter().position(|file| file.0 == *name).unwrap_or_else(|| {
            self.files.push((name.clone(), BTreeSet::new()));
            self.files.len() - 1
        });
        self.files[number].1.insert(at.line);
        number
    }

    /// For each file, its `name` and its `lines` as pairs of a number and a text.
    pub fn excerpts(&self, read: impl Fn(&str) -> Option<Vec<u8>>) -> Value {
        let excerpt = |(name, named): &(String, BTreeSet<u32>)| {
            let text = read(name).unwrap_or_default();
            let text = String::from_utf8_lossy(&text);
            let is_near = |number: u32| named.range(number.saturating_sub(REACH)..=number + REACH).next().is_some();
            let lines = (1..).zip(text.lines()).filter(|line| is_near(line.0));
            let lines =
                lines.map(|(number, line)| json!([number, line.chars().take(LONGEST_LINE).collect::<String>()]));
            json!({ "name": name, "lines": lines.collect::<Value>() })
        };
        self.files.iter().map(excerpt).collect()
    }
}
