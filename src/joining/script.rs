//! Finds in the text of a linker script what bears on joining: the symbols that it sets, and the files that it brings in.

#[derive(Default)]
pub(super) struct Script<'a> {
    /// An assignment replaces an object's definition, unless it is in `PROVIDE`.
    pub(super) assigned: Vec<&'a str>,
    pub(super) included: Vec<&'a str>,
    pub(super) has_inputs: bool,
}

impl Script<'_> {
    /// `text` has no comments.
    pub(super) fn of(text: &str) -> Script<'_> {
        let is_in_name = |it: char| it.is_alphanumeric() || "_.$".contains(it);
        let mut script = Script::default();
        for before in text.split_inclusive('=').filter_map(|part| part.strip_suffix('=')) {
            let before = before.trim_end_matches(|it: char| it.is_whitespace() || "+-*/<>&|^\"".contains(it));
            let (start, name) = before.split_at(before.trim_end_matches(is_in_name).len());
            let start = start.trim_end_matches(|it: char| it.is_whitespace() || "(\"".contains(it));
            script.assigned.extend((!start.ends_with("PROVIDE") && !start.ends_with("PROVIDE_HIDDEN")).then_some(name));
        }
        let mut words = text.split(|it: char| it.is_whitespace() || "(){};\"".contains(it)).filter(|it| !it.is_empty());
        while let Some(word) = words.next() {
            match word {
                "INCLUDE" => script.included.extend(words.next()),
                "INPUT" | "GROUP" | "STARTUP" => script.has_inputs = true,
                _ => {}
            }
        }
        script
    }
}

pub(super) fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    // In a pattern such as `lib/*.o`, this begins no comment.
    let begins = |text: &str, at: usize| !text[..at].ends_with(|it: char| it.is_alphanumeric() || it == '*');
    while let Some((start, _)) = text.match_indices("/*").find(|&(at, _)| begins(text, at))
        && let Some((_, rest)) = text[start + 2..].split_once("*/")
    {
        kept.extend([&text[..start], " "]);
        text = rest;
    }
    kept + text
}
