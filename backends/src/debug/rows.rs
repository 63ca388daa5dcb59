//! Works out which line of the source each stretch of a function's code belongs to.
//!
//! Moves and constants have no place of their own, and count with the next instruction of their block that has one.

use weir_graph::Location;

/// What `-g` keeps of a compiled function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    /// Each place holds from its offset on. The first is the prologue's.
    pub rows: Vec<(u32, Location)>,
    /// DWARF's number for the register that the slots are counted from, or `None` for the frame address.
    pub base: Option<u16>,
    /// For each slot of the graph that has room, its offset and its alignment.
    pub slots: Vec<Option<(i64, u64)>>,
}

pub(crate) struct Rows {
    rows: Vec<(u32, Location)>,
    /// Where the instructions begin that wait for a place.
    waiting: Option<u32>,
    /// Whether each change of column gets a row too, so that the scopes within a line can be told apart.
    is_fine: bool,
}

impl Rows {
    pub fn new(function: Location, is_fine: bool) -> Rows {
        Rows { rows: vec![(0, function)], waiting: None, is_fine }
    }

    pub fn instruction(&mut self, offset: u32, at: Location) {
        let start = *self.waiting.get_or_insert(offset);
        if at.line == 0 {
            return;
        }
        self.waiting = None;
        let (is_first, (last_start, last)) = (self.rows.len() == 1, self.rows[self.rows.len() - 1]);
        let start = if is_first { offset } else { start };
        if at == last || !is_first && !self.is_fine && (at.file, at.line) == (last.file, last.line) {
            return;
        }
        if start == last_start && !is_first {
            self.rows.pop();
        }
        self.rows.push((start, at));
    }

    /// Ends a block. What has no place yet gets this one, or else continues the last row.
    pub fn end_block(&mut self, at: Location) {
        if let Some(start) = self.waiting.filter(|_| self.rows.len() > 1) {
            self.instruction(start, at);
        }
        self.waiting = None;
    }

    pub fn finish(mut self, size: u32) -> Vec<(u32, Location)> {
        self.rows.retain(|row| row.0 < size);
        self.rows
    }
}
