//! Rows of comma-separated values, as RFC 4180 has them, in which users' text stays text.

/// One line, with its end.
pub(crate) fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(|it| cell(it.as_ref()))).expect("memory can be written");
    String::from_utf8(writer.into_inner().expect("memory can be written")).expect("the cells are UTF-8")
}

fn cell(text: &str) -> String {
    // A spreadsheet would run such a cell as a formula.
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
