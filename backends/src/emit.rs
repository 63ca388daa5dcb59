//! Turns ordered blocks into bytes, relocations and unwind rules, and on request into text.
//!
//! The body of each block is encoded once. Jumps start short and grow until all reach (branch relaxation).

use std::fmt::{Arguments, Write};
use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use weir_graph::{GlobalId, Location};

use crate::assembly::{self, Names};
use crate::debug::{Rows, Trace};
use crate::frame::{Frame, Unwind};
use crate::layout::Placed;
use crate::machine::{BlockId, Framing, Function, Instruction, Kind, Origin, Symbol};
use crate::near::Near;
use crate::relays::{FarJump, Survey, is_gap};
use crate::sequence::Sequence;
use crate::target::Architecture;
use crate::words::assembly::Statement;
use crate::words::{Operation, Step};
use crate::{Backend, ListedBlock, ListedLine, Target};

/// After this many rounds of relaxation, every jump takes its longest form.
const MAX_ROUNDS: usize = 12;

/// One compiled function.
#[derive(Clone, Debug)]
pub struct Code {
    pub global: GlobalId,
    /// The machine code before and after register allocation, if the options ask for listings.
    pub selected: Vec<ListedBlock>,
    pub allocated: Vec<ListedBlock>,
    /// The assembly text likewise.
    pub(crate) listing: Vec<ListedLine>,
    /// The bytes of stack that it takes with its return address, and whether it may take more at run time.
    pub stack: (u32, bool),
    pub(crate) near: Option<Box<Near>>,
    pub(crate) encoding: Encoding,
    pub(crate) alignment: u64,
    /// Each rule holds from its offset on.
    pub(crate) unwind: Vec<(u32, Unwind)>,
    /// The offsets in the function that each table lists, or else its bytes.
    pub(crate) tables: Vec<(Vec<u32>, Vec<u8>)>,
    pub(crate) constants: Vec<(u128, u8)>,
    /// The instructions and unwind directives. A block's label is made from its offset.
    pub(crate) text: String,
    pub(crate) trace: Trace,
}

impl Code {
    /// The size of the machine code in bytes.
    pub fn size(&self) -> usize {
        self.encoding.bytes.len()
    }

    /// The assembly text of the body, if the options ask for it.
    pub fn text(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Encoding {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: u32,
    /// The target's ELF number.
    pub kind: u32,
    pub symbol: Symbol,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(crate) enum Jump<'a> {
    Always,
    /// Taken if the branch's condition holds.
    If(&'a Instruction),
    Unless(&'a Instruction),
}

impl<'a> Jump<'a> {
    /// The branch, and whether the jump is taken if its condition fails.
    pub fn condition(self) -> Option<(&'a Instruction, bool)> {
        match self {
            Jump::Always => None,
            Jump::If(branch) => Some((branch, false)),
            Jump::Unless(branch) => Some((branch, true)),
        }
    }
}

/// A block's share of the code.
struct Piece<'a> {
    bytes: Range<usize>,
    relocations: Range<usize>,
    /// With offsets from the start of the block.
    unwind: Vec<(u32, Unwind)>,
    /// Likewise each instruction, if the options ask for debugging data.
    origins: Vec<(u32, Origin)>,
    /// With their targets and sizes.
    jumps: SmallVec<[(Jump<'a>, BlockId, u32); 2]>,
    /// A power of two, and the most padding that it is worth.
    alignment: (u32, u32),
}

/// What a block comes to, apart from its jumps.
enum Item<'a> {
    Instruction(&'a Instruction),
    Statement(&'a Statement, &'a Step),
    Sequence(&'a Sequence, &'a Instruction),
    Rule(Unwind),
}

impl Item<'_> {
    /// That of code. The origin of a return is its value, which may come from anywhere, so it is left out.
    fn origin(&self) -> Option<Origin> {
        match self {
            Item::Instruction(instruction) if instruction.kind == Kind::Leave => Some(Origin::NONE),
            Item::Instruction(instruction) | Item::Sequence(_, instruction) => Some(instruction.origin),
            Item::Statement(_, step) => Some(step.origin),
            Item::Rule(_) => None,
        }
    }
}

struct Emitter<'a> {
    target: Target,
    architecture: &'a dyn Architecture,
    function: &'a Function,
    frame: &'a Frame,
    order: &'a [Placed],
    bodies: Encoding,
    pieces: Vec<Piece<'a>>,
    offsets: IndexVec<BlockId, u32>,
    keeps_origins: bool,
    keeps_rules: bool,
}

pub(crate) fn emit(
    backend: &Backend,
    graph: &weir_graph::Function,
    function: &Function,
    frame: &Frame,
    order: &[Placed],
) -> Code {
    let global = graph.global;
    let names = Names::new(backend, global);
    let emitter = Emitter::new(backend, &names, function, frame, order);
    let (encoding, unwind) = emitter.join();
    let tables = function
        .tables
        .iter()
        .map(|table| (table.entries.iter().map(|&it| emitter.offsets[it]).collect(), table.constants.clone()));
    let for_speed = backend.options.optimize && !backend.options.small;
    let description = backend.target.description();
    let least = if for_speed { description.fast_code_alignment } else { description.code_alignment };
    let least =
        backend.globals[global].callable().and_then(|it| it.align).map_or(least, |asked| least.max(asked.into()));
    let (mut text, mut listing) = (String::new(), Vec::new());
    let trace = if backend.options.debug {
        emitter.trace(backend, graph, encoding.bytes.len() as u32)
    } else {
        Trace::default()
    };
    if backend.options.assembly {
        emitter.print(&names, &trace.rows, |line, _| _ = writeln!(text, "{line}"));
    }
    if backend.options.listings {
        emitter.print(&names, &[], |line, origin| listing.push(ListedLine::new(line.to_string(), origin, graph)));
    }
    Code {
        global,
        listing,
        selected: Vec::new(),
        allocated: Vec::new(),
        stack: (frame.size + function.pushed as u32, function.has_dynamic_stack),
        near: None,
        encoding,
        alignment: emitter.pieces.iter().map(|piece| piece.alignment.0.into()).fold(least, u64::max),
        unwind,
        tables: tables.collect(),
        constants: function.constants.clone(),
        text,
        trace,
    }
}

/// Lays a function out on trial, to see which of its jumps are far.
pub(crate) fn survey_jumps(
    backend: &Backend,
    global: GlobalId,
    function: &Function,
    frame: &Frame,
    order: &[Placed],
    reach: u32,
) -> Survey {
    let emitter = Emitter::new(backend, &Names::new(backend, global), function, frame, order);
    let size_of = |jump, distance| emitter.architecture.jump_size(backend.target, jump, distance);
    let relay_size = size_of(Jump::Always, i32::MAX.into());
    let mut survey = Survey { jumps: Vec::new(), gaps: Vec::new(), reach, relay_size };
    for (place, (piece, placed)) in emitter.pieces.iter().zip(order).enumerate() {
        let mut offset = emitter.offsets[placed.block] + piece.bytes.len() as u32;
        for &(jump, target, size) in &piece.jumps {
            let (excess, is_conditional) = (size - size_of(jump, 0), !matches!(jump, Jump::Always));
            survey.jumps.extend((excess > 0).then_some(FarJump {
                place,
                target,
                offset,
                size,
                excess,
                is_conditional,
            }));
            offset += size;
        }
        let next = order.get(place + 1).map(|it| it.block);
        survey.gaps.extend(is_gap(&function.blocks[placed.block], next).then_some((place, offset)));
    }
    survey
}

impl<'a> Emitter<'a> {
    /// Encodes the blocks, and gives each its offset.
    fn new(backend: &Backend, names: &Names, function: &'a Function, frame: &'a Frame, order: &'a [Placed]) -> Self {
        let mut emitter = Emitter {
            target: backend.target,
            architecture: backend.target.architecture(),
            function,
            frame,
            order,
            bodies: Encoding::default(),
            pieces: Vec::with_capacity(order.len()),
            offsets: index_vec![0; function.blocks.len()],
            keeps_origins: backend.options.debug,
            keeps_rules: backend.has_frame_table(),
        };
        (0..order.len()).for_each(|place| emitter.encode_block(place, names));
        emitter.choose_alignments();
        emitter.relax();
        emitter
    }

    fn visit_items(&self, place: usize, mut visit: impl FnMut(Item<'a>)) {
        let mut visit = |item: Item<'a>| {
            if self.keeps_rules || !matches!(item, Item::Rule(_)) {
                visit(item);
            }
        };
        let block = &self.function.blocks[self.order[place].block];
        let before = place.checked_sub(1).map(|before| self.function.blocks[self.order[before].block].framing);
        let change = match (before.is_some_and(|it| it != Framing::Outside), block.framing == Framing::Inside) {
            (false, true) => &self.frame.inside[..],
            (true, false) => &self.frame.outside,
            _ => &[],
        };
        change.iter().for_each(|&rule| visit(Item::Rule(rule)));
        let mut remembered = false;
        for instruction in &block.instructions {
            match instruction.kind {
                Kind::Silent | Kind::Jump | Kind::Branch | Kind::Unreachable => {}
                Kind::Sequence { .. } => {
                    visit(Item::Sequence(&self.function.sequences[instruction.immediate as usize], instruction))
                }
                Kind::Unwind => {
                    let rule = self.frame.rules[instruction.immediate as usize];
                    remembered |= rule == Unwind::Remember;
                    visit(Item::Rule(rule));
                }
                _ => visit(match instruction.step.as_deref() {
                    Some(step @ &Step { operation: Operation::Assembly(index), .. }) => {
                        Item::Statement(&self.function.statements[index as usize], step)
                    }
                    _ => Item::Instruction(instruction),
                }),
            }
        }
        if remembered && place + 1 < self.order.len() {
            visit(Item::Rule(Unwind::Recall));
        }
    }

    fn encode_block(&mut self, place: usize, names: &Names) {
        let mut bodies = std::mem::take(&mut self.bodies);
        let (start, first_relocation) = (bodies.bytes.len(), bodies.relocations.len());
        let (mut unwind, mut origins) = (Vec::new(), Vec::new());
        self.visit_items(place, |item| {
            origins.extend(
                item.origin().filter(|_| self.keeps_origins).map(|it| ((bodies.bytes.len() - start) as u32, it)),
            );
            match item {
                Item::Instruction(instruction) => self.architecture.encode(instruction, &mut bodies),
                Item::Sequence(sequence, instruction) => _ = sequence.spell(instruction, names, 0, &mut bodies),
                Item::Statement(statement, _) => statement.keep_room(&mut bodies),
                Item::Rule(rule) => unwind.push(((bodies.bytes.len() - start) as u32, rule)),
            }
        });
        let block = &self.function.blocks[self.order[place].block];
        let next = self.order.get(place + 1).map(|next| next.block);
        let mut jumps: SmallVec<[(Jump, BlockId, u32); 2]> = SmallVec::new();
        match (block.exit().kind, &block.successors[..]) {
            (Kind::Jump, [only]) => jumps.push((Jump::Always, only.block, 0)),
            (Kind::Branch, [fails, holds]) => {
                let prefers_failing = Some(fails.block) != next && fails.probability > holds.probability;
                jumps.extend(match Some(holds.block) == next || prefers_failing {
                    true => [(Jump::Unless(block.exit()), fails.block, 0), (Jump::Always, holds.block, 0)],
                    false => [(Jump::If(block.exit()), holds.block, 0), (Jump::Always, fails.block, 0)],
                });
            }
            _ => {}
        }
        jumps.retain(|&mut (jump, target, _)| !matches!(jump, Jump::Always) || Some(target) != next);
        jumps.iter_mut().for_each(|(jump, _, size)| *size = self.architecture.jump_size(self.target, *jump, 0));
        let (bytes, relocations) = (start..bodies.bytes.len(), first_relocation..bodies.relocations.len());
        self.pieces.push(Piece { bytes, relocations, unwind, origins, jumps, alignment: (1, 0) });
        self.bodies = bodies;
    }

    /// A loop that fits one line of fetch is moved only if it would straddle two, which can halve its speed.
    fn choose_alignments(&mut self) {
        let description = self.target.description();
        let (alignment, line) = (description.fast_code_alignment as u32, description.fetch_line_bytes);
        for (top, placed) in self.order.iter().enumerate() {
            let Some(end) = placed.loop_end.filter(|_| alignment > description.code_alignment as u32) else { continue };
            let pieces = self.pieces[top..=end].iter().take(line as usize);
            let size: u32 =
                pieces.map(|it| it.bytes.len() as u32 + it.jumps.iter().map(|jump| jump.2).sum::<u32>()).sum();
            let is_small = size <= line && end - top < line as usize;
            self.pieces[top].alignment = if is_small { (line, size.max(2) - 1) } else { (alignment, alignment - 1) };
        }
    }

    fn place_blocks(&mut self) {
        let mut offset = 0u32;
        for (piece, placed) in self.pieces.iter().zip(self.order) {
            let padding = offset.next_multiple_of(piece.alignment.0) - offset;
            offset += if padding <= piece.alignment.1 { padding } else { 0 };
            self.offsets[placed.block] = offset;
            offset += piece.bytes.len() as u32 + piece.jumps.iter().map(|jump| jump.2).sum::<u32>();
        }
    }

    fn relax(&mut self) {
        for round in 0.. {
            self.place_blocks();
            let mut has_grown = false;
            for (piece, placed) in self.pieces.iter_mut().zip(self.order) {
                let mut offset = i64::from(self.offsets[placed.block]) + piece.bytes.len() as i64;
                for (jump, target, size) in &mut piece.jumps {
                    let distance =
                        if round < MAX_ROUNDS { i64::from(self.offsets[*target]) - offset } else { i32::MAX.into() };
                    offset += i64::from(*size);
                    let needed = self.architecture.jump_size(self.target, *jump, distance);
                    has_grown |= needed > *size;
                    *size = needed.max(*size);
                }
            }
            if !has_grown {
                return;
            }
        }
    }

    fn join(&self) -> (Encoding, Vec<(u32, Unwind)>) {
        let (mut encoding, mut unwind) = (Encoding::default(), Vec::new());
        for (piece, placed) in self.pieces.iter().zip(self.order) {
            let start = self.offsets[placed.block];
            self.architecture.pad(start as usize - encoding.bytes.len(), &mut encoding.bytes);
            encoding.bytes.extend_from_slice(&self.bodies.bytes[piece.bytes.clone()]);
            let moved = |it: &Relocation| Relocation { offset: it.offset - piece.bytes.start as u32 + start, ..*it };
            encoding.relocations.extend(self.bodies.relocations[piece.relocations.clone()].iter().map(moved));
            unwind.extend(piece.unwind.iter().map(|&(offset, rule)| (start + offset, rule)));
            for &(jump, target, size) in &piece.jumps {
                self.architecture.encode_jump(jump, self.offsets[target], size, &mut encoding);
            }
        }
        (encoding, unwind)
    }

    fn trace(&self, backend: &Backend, graph: &weir_graph::Function, size: u32) -> Trace {
        let described = backend.description.and_then(|it| it.functions.get(&graph.global));
        let end = described.filter(|_| !backend.options.optimize).map_or(Location::NONE, |it| it.end);
        let place = |origin: Origin| origin.node().map_or(Location::NONE, |node| graph[node].at);
        let mut rows = Rows::new(backend.globals[graph.global].at, !backend.options.optimize);
        for (piece, placed) in self.pieces.iter().zip(self.order) {
            let (start, exit) = (self.offsets[placed.block], self.function.blocks[placed.block].exit());
            piece.origins.iter().for_each(|&(offset, origin)| rows.instruction(start + offset, place(origin)));
            if exit.kind == Kind::Branch {
                rows.instruction(start + piece.bytes.len() as u32, place(exit.origin));
            }
            rows.end_block(if exit.kind == Kind::Leave { end } else { Location::NONE });
        }
        // Where there is an unwind table, its frame address is that of the incoming arguments. The others number their
        // registers as DWARF does.
        let (register, offset) = self.frame.locals;
        let (base, offset) = match self.target.description().system {
            Some(_) => (None, offset - self.frame.incoming.1),
            None => (Some(register.0.into()), offset),
        };
        let slots = graph.slots.iter().zip(&self.frame.slots);
        let slots = slots.map(|(slot, &at)| Some((i64::from(offset) + i64::from(at?), slot.shape.bytes().1)));
        Trace { rows: rows.finish(size), base, slots: slots.collect() }
    }

    /// Visits each line of the assembly text, which has a label for each of the `rows`.
    fn print(&self, names: &Names, rows: &[(u32, Location)], mut line: impl FnMut(Arguments, Origin)) {
        let mut points = rows.iter().map(|row| row.0).filter(|&offset| offset > 0).peekable();
        let mut reach = |offset: u32, line: &mut dyn FnMut(Arguments, Origin)| {
            while let Some(point) = points.next_if(|&point| point <= offset) {
                line(format_args!("{}:", names.point(point)), Origin::NONE);
            }
        };
        let jumps = self.pieces.iter().flat_map(|piece| &piece.jumps).map(|jump| jump.1);
        let targets = jumps.chain(self.function.tables.iter().flat_map(|table| table.entries.iter().copied()));
        let mut unlabelled: rustc_hash::FxHashSet<u32> = targets.map(|target| self.offsets[target]).collect();
        let mut statements = 0;
        for (place, (piece, placed)) in self.pieces.iter().zip(self.order).enumerate() {
            if piece.alignment.0 > 1 {
                line(format_args!("\t.balign {},,{}", piece.alignment.0, piece.alignment.1), Origin::NONE);
            }
            if unlabelled.remove(&self.offsets[placed.block]) {
                line(format_args!("{}:", names.label(self.offsets[placed.block])), Origin::NONE);
            }
            let (start, mut origins) = (self.offsets[placed.block], piece.origins.iter());
            self.visit_items(place, |item| {
                item.origin().and_then(|_| origins.next()).into_iter().for_each(|it| reach(start + it.0, &mut line));
                let (text, origin) = match item {
                    Item::Instruction(instruction) => (self.architecture.print(instruction, names), instruction.origin),
                    Item::Sequence(sequence, instruction) => {
                        statements += 1;
                        (sequence.spell(instruction, names, statements, &mut Encoding::default()), instruction.origin)
                    }
                    Item::Statement(statement, step) => {
                        statements += 1;
                        (names.statement(statement, step, statements), step.origin)
                    }
                    Item::Rule(rule) => (assembly::unwind_directive(rule), Origin::NONE),
                };
                line(format_args!("\t{text}"), origin);
            });
            if !piece.jumps.is_empty() {
                reach(start + piece.bytes.len() as u32, &mut line);
            }
            for &(jump, target, size) in &piece.jumps {
                let text = self.architecture.print_jump(jump, size, &names.label(self.offsets[target]));
                line(format_args!("\t{text}"), self.function.blocks[placed.block].exit().origin);
            }
        }
    }
}
