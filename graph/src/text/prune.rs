//! Leaves out the definitions that a printed module does not use, and numbers the rest without gaps.
//!
//! A header declares far more than a program uses. This works on the text, where every reference is a word such as `t7`.

use rustc_hash::{FxHashMap, FxHashSet};

/// A text in pieces, each with whether it is the name of a type, term, record, signature or assembly.
fn pieces(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_name = |word: &str| {
        word.len() > 1
            && word.starts_with(['t', 'c', 'r', 's', 'a'])
            && word.bytes().skip(1).all(|it| it.is_ascii_digit())
    };
    let words = text.as_bytes().chunk_by(|a, b| [a, b].iter().all(|it| it.is_ascii_alphanumeric() || **it == b'_'));
    let mut in_string = false;
    words.map(|word| std::str::from_utf8(word).expect("printed text is ASCII")).map(move |word| {
        in_string ^= word == "\"";
        (word, !in_string && is_name(word))
    })
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(|(word, is_name)| is_name.then_some(word))
}

/// The needed `definitions`, then the `rest`. Each definition is a line that begins with its own name, and refers only
/// to earlier ones.
pub(super) fn prune(definitions: &[String], rest: &str) -> String {
    let mut needed: FxHashSet<&str> = names(rest).collect();
    let mut kept = Vec::new();
    for line in definitions.iter().rev() {
        if let Some(name) = names(line).next().filter(|name| needed.contains(name)) {
            needed.extend(names(line));
            kept.push((name, line.as_str()));
        }
    }
    kept.reverse();
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    let mut renamed = FxHashMap::default();
    for &(name, _) in &kept {
        let count = counts.entry(&name[..1]).or_default();
        renamed.insert(name, format!("{}{count}", &name[..1]));
        *count += 1;
    }
    let lines = kept.iter().flat_map(|&(_, line)| [line, "\n"]).chain([rest]);
    lines.flat_map(pieces).map(|(word, is_name)| if is_name { &renamed[word] } else { word }).collect()
}
