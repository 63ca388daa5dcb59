//! Writes surveys as text: a table for each record and function, with a column for each target.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::survey::{FunctionFacts, MemberFacts, Piece, Place, RecordFacts, Source, Span, Survey, ValueFacts, title};

/// A longer cell sticks out, and past this depth members are not indented further. So the text stays linear in size.
const WIDEST: usize = 60;
const DEEPEST_INDENT: usize = 16;

/// For each target, what it has of something, if anything.
type Columns<T> = Vec<Option<T>>;

/// A row as one target has it.
struct Line {
    name: String,
    /// For a hole, the member that follows it.
    before: String,
    ty: String,
    cell: String,
}

impl Line {
    fn new(name: &str, ty: &str, cell: String) -> Line {
        Line { name: name.to_owned(), before: String::new(), ty: ty.to_owned(), cell }
    }
}

pub(super) fn side_by_side(all: &[Survey]) -> String {
    let records = pair_up(all.iter().map(|it| it.records.iter().collect()).collect(), |it| (it.kind, it.name.clone()));
    let records = records.iter().map(|each| {
        let first = each.iter().flatten().next().expect("some target has it");
        table(all, &title(first.kind, &first.name), &first.source, each.iter().map(|it| it.map(record_lines)).collect())
    });
    let functions = pair_up(all.iter().map(|it| it.functions.iter().collect()).collect(), |it| it.name.clone());
    let functions = functions.iter().map(|each| {
        let first = each.iter().flatten().next().expect("some target has it");
        table(all, &format!("{}()", first.name), &first.source, each.iter().map(|it| it.map(function_lines)).collect())
    });
    records.chain(functions).collect::<Vec<_>>().join("\n")
}

/// Puts in one row the items that have one key, the first with the first and so on. An item that earlier targets lack
/// follows the one that it follows on its own target.
fn pair_up<T, K: Clone + Eq + Hash>(lists: Vec<Vec<T>>, key: impl Fn(&T) -> K) -> Vec<Columns<T>> {
    let width = lists.len();
    let blank = || (0..width).map(|_| None).collect::<Columns<T>>();
    // A linked ring, in which row 0 is the start and the end.
    let (mut rows, mut next, mut known) = (vec![blank()], vec![0], HashMap::new());
    for (column, list) in lists.into_iter().enumerate() {
        let (mut previous, mut counts) = (0, HashMap::<K, usize>::new());
        for item in list {
            let count = counts.entry(key(&item)).and_modify(|count| *count += 1).or_default();
            let row = *known.entry((key(&item), *count)).or_insert_with(|| {
                let after = std::mem::replace(&mut next[previous], rows.len());
                next.push(after);
                rows.push(blank());
                rows.len() - 1
            });
            (rows[row][column], previous) = (Some(item), row);
        }
    }
    let order = std::iter::successors(Some(next[0]), |&row| Some(next[row])).take_while(|&row| row != 0);
    order.map(|row| std::mem::take(&mut rows[row])).collect()
}

fn table(all: &[Survey], title: &str, source: &Source, lines: Columns<Vec<Line>>) -> String {
    let file = source.file.as_ref().zip(source.line).map_or(String::new(), |(file, line)| format!("{file}:{line}"));
    let mut rows = vec![[title.to_owned(), file].into_iter().chain(all.iter().map(|it| it.target.clone())).collect()];
    let lists = lines.into_iter().map(Option::unwrap_or_default).collect();
    for each in pair_up(lists, |line: &Line| (line.name.clone(), line.before.clone())) {
        let mut types: Vec<&str> = Vec::new();
        for line in each.iter().flatten() {
            types.extend((!types.contains(&line.ty.as_str())).then_some(line.ty.as_str()));
        }
        let name = &each.iter().flatten().next().expect("some target has it").name;
        let cells = each.iter().map(|line| line.as_ref().map_or("-".to_owned(), |line| line.cell.clone()));
        rows.push([format!("  {name}"), types.join(" | ")].into_iter().chain(cells).collect::<Vec<_>>());
    }
    for cell in rows.iter_mut().flatten().filter(|cell| cell.contains(char::is_control)) {
        *cell = cell.escape_debug().to_string();
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST);
    let widths: Vec<usize> = (0..2 + all.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:<width$}  ")).collect();
        cells.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// `4 +2` is two bytes from offset 4 on, and `4.3 +5b` five bits from that byte's bit 3 on.
fn span_cell(Span { offset, size, bit, bits }: Span, in_bits: bool) -> String {
    if in_bits || bit != 0 || bits % 8 != 0 { format!("{offset}.{bit} +{bits}b") } else { format!("{offset} +{size}") }
}

fn member_line(member: &MemberFacts) -> Line {
    let name = match member.name.as_str() {
        _ if member.base => "(base)",
        "" => "(unnamed)",
        name => name,
    };
    let indent = "  ".repeat(member.depth.min(DEEPEST_INDENT));
    Line::new(&format!("{indent}{name}"), &member.ty, span_cell(member.span, member.bit_field))
}

fn record_lines(record: &RecordFacts) -> Vec<Line> {
    let mut holes: BTreeMap<u64, Span> = record.holes.iter().map(|&hole| (hole.end(), hole)).collect();
    let mut lines = Vec::new();
    for member in &record.members {
        let hole = holes.remove(&member.span.start()).map(|hole| Line::new("(hole)", "", span_cell(hole, false)));
        lines.extend(hole.map(|line| Line { before: member.name.clone(), ..line }));
        lines.push(member_line(member));
    }
    lines.extend(holes.into_values().map(|hole| Line::new("(padding)", "", span_cell(hole, false))));
    lines.push(Line::new("(size)", if record.nontrivial { "non-trivial" } else { "" }, record.size.to_string()));
    lines.extend(
        (!record.pod || record.data_size != record.size)
            .then(|| Line::new("(data size)", "", record.data_size.to_string())),
    );
    lines.push(Line::new("(alignment)", "", record.align.to_string()));
    lines
}

fn function_lines(function: &FunctionFacts) -> Vec<Line> {
    let argument = |(value, number): (&ValueFacts, usize)| {
        let name = if value.name.is_empty() { &format!("({number})") } else { &value.name };
        Line::new(name, &value.ty, route_cell(value))
    };
    let mut lines: Vec<Line> = function.arguments.iter().zip(1..).map(argument).collect();
    lines.extend(function.variadic.then(|| Line::new("...", "", String::new())));
    lines.push(match (&function.unknown, &function.result) {
        (Some(reason), _) => Line::new("(unknown)", reason, String::new()),
        (None, Some(result)) => Line::new("(result)", &result.ty, route_cell(result)),
        (None, None) => Line::new("(result)", "void", "none".to_owned()),
    });
    lines
}

/// The places from the value's lowest byte up. Three or more registers in a row are a range.
fn route_cell(value: &ValueFacts) -> String {
    let name = |piece: &Piece| match piece.place {
        Place::Register(name) => name.to_owned(),
        Place::Stack(offset) => format!("stack {offset}"),
    };
    let successor = |piece: &Piece| {
        let Place::Register(name) = piece.place else { return None };
        let (letters, digits) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
        Some(format!("{letters}{}", digits.parse::<u32>().ok()? + 1))
    };
    let runs = value.pieces.chunk_by(|a, b| successor(a) == Some(name(b))).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{}-{}", name(first), name(last))],
        _ => run.iter().map(name).collect(),
    });
    match runs.collect::<Vec<_>>().join(", ") {
        places if places.is_empty() => "none".to_owned(),
        places if value.by_reference => format!("via {places}"),
        places => places,
    }
}
