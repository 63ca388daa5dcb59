//! Leaves out the definitions that a printed module does not use, and numbers the rest without gaps.
//!
//! A header declares far more than a program uses. This works on the text, where every reference is a word such as `t7`.

use rustc_hash::FxHashMap;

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

/// The needed `definitions`, then the `rest`. Each definition is a line that begins with its own name.
///
/// They stand in the order of their first use, each after those that it refers to. So the text does not show in which
/// order a front end came upon them, which may differ between targets.
pub(super) fn prune(definitions: &[String], rest: &str) -> String {
    let by_name: FxHashMap<&str, &str> = definitions.iter().filter_map(|it| Some((names(it).next()?, &**it))).collect();
    let (mut counts, mut renamed) = (FxHashMap::<&str, usize>::default(), FxHashMap::<&str, String>::default());
    let mut text = String::with_capacity(rest.len());
    let append = |text: &mut String, line, renamed: &FxHashMap<&str, String>| {
        text.extend(pieces(line).map(|(word, is_name)| if is_name { &renamed[word] } else { word }));
    };
    let mut open = Vec::new();
    for used in names(rest) {
        open.push((used, false));
        while let Some((name, is_ready)) = open.pop() {
            if renamed.contains_key(name) {
                continue;
            }
            if is_ready {
                let count = counts.entry(&name[..1]).or_default();
                renamed.insert(name, format!("{}{count}", &name[..1]));
                *count += 1;
                append(&mut text, by_name[name], &renamed);
                text.push('\n');
            } else {
                let first = open.len() + 1;
                open.extend(names(by_name[name]).enumerate().map(|(nth, name)| (name, nth == 0)));
                open[first..].reverse();
            }
        }
    }
    append(&mut text, rest, &renamed);
    text
}
