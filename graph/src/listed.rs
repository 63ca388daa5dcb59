//! Lists of words, as the tables of options, warnings and parts write them.

/// Whether a word is in a list, in which a final `*` stands for any ending.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace()
        .any(|pattern| pattern.strip_suffix('*').map_or(word == pattern, |stem| word.starts_with(stem)))
}
