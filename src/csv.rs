//! Rows of comma-separated values, as RFC 4180 has them, in which users' text stays text.

/// One line, with its end.
pub(crate) fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    cells.into_iter().map(|it| cell(it.as_ref())).collect::<Vec<_>>().join(",") + "\n"
}

fn cell(text: &str) -> String {
    // A spreadsheet would run such a cell as a formula.
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    let text = if is_formula { format!("'{text}") } else { text.to_owned() };
    if text.contains(['"', ',', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
