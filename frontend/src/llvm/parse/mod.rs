//! Parses a file by recursive descent. This file has the token helpers and the items at the top level.

mod attribute;
mod instruction;
mod metadata;
mod value;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use weir_graph::{Location, Visibility};

use super::lexer::{Kind, Lexer, Token};
use super::syntax::{Block, Body, Header, Linkage, LocalId, Name, Program, Prototype, Symbol, SymbolId, SymbolKind};
use super::types::{Type, Types};
use super::{DEPTH_LIMIT, Result, fail, refuse};

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    /// The line of the token before. A list of attributes has no mark at its end but the end of its line.
    last_line: u32,
    depth: u32,
    program: Program<'a>,
    scope: Scope<'a>,
    /// How many blocks of each function have had their address taken.
    label_counts: FxHashMap<SymbolId, u32>,
}

/// The names of the function that is being read.
#[derive(Default)]
struct Scope<'a> {
    ids: FxHashMap<Name<'a>, LocalId>,
    names: IndexVec<LocalId, Name<'a>>,
    /// The first use of each that has no definition yet.
    awaited: IndexVec<LocalId, Option<Location>>,
    /// What the next value or block without a name is called.
    next_number: u32,
}

pub(super) fn parse(text: &str) -> Result<Program<'_>> {
    let mut lexer = Lexer::new(text);
    let program = Program {
        types: Types::new(),
        symbols: IndexVec::new(),
        symbol_ids: FxHashMap::default(),
        data_layout: None,
        triple: None,
        file_assembly: Vec::new(),
        attribute_groups: FxHashMap::default(),
        metadata: FxHashMap::default(),
        label_numbers: FxHashMap::default(),
    };
    let (token, scope, label_counts) = (lexer.next()?, Scope::default(), FxHashMap::default());
    let mut parser = Parser { lexer, token, last_line: 0, depth: 0, program, scope, label_counts };
    while parser.token.kind != Kind::End {
        parser.item()?;
    }
    if let Some(symbol) = parser.program.symbols.iter().find(|it| matches!(it.kind, SymbolKind::Undefined)) {
        fail!(symbol.at, "'@{}' is neither declared nor defined", symbol.name);
    }
    Ok(parser.program)
}

fn name_of(token: Token<'_>) -> Name<'_> {
    let is_number = !token.is_quoted && token.text.starts_with(|first: char| first.is_ascii_digit());
    is_number.then(|| token.text.parse().ok()).flatten().map_or(Name::Text(token.text), Name::Number)
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        self.last_line = self.token.at.line;
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    fn peek(&self) -> Result<Token<'a>> {
        self.lexer.clone().next()
    }

    fn is_on_same_line(&self) -> bool {
        self.token.at.line == self.last_line && self.token.kind != Kind::End
    }

    /// The present token if it is a word, and else nothing.
    fn word(&self) -> &'a str {
        if self.token.kind == Kind::Word { self.token.text } else { "" }
    }

    fn is_at(&self, sign: u8) -> bool {
        self.token.kind == Kind::Sign(sign)
    }

    fn eat(&mut self, sign: u8) -> Result<bool> {
        if self.is_at(sign) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn eat_word(&mut self, word: &str) -> Result<bool> {
        if self.word() == word { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        fail!(self.token.at, "expected {what}, not {}", self.token.describe())
    }

    fn expect(&mut self, sign: u8) -> Result<()> {
        if self.eat(sign)? { Ok(()) } else { self.expected(&format!("'{}'", char::from(sign))) }
    }

    fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word)? { Ok(()) } else { self.expected(&format!("'{word}'")) }
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<Token<'a>> {
        if self.token.kind == kind { self.advance() } else { self.expected(what) }
    }

    fn text(&mut self) -> Result<(&'a str, Location)> {
        self.take(Kind::Text, "a string").map(|token| (token.text, token.at))
    }

    fn number_of<T: std::str::FromStr>(&mut self, kind: Kind) -> Result<T> {
        match self.token.text.parse() {
            Ok(number) if self.token.kind == kind => self.advance().map(|_| number),
            _ if self.token.kind == kind => fail!(self.token.at, "{} is out of range here", self.token.describe()),
            _ => self.expected("a number"),
        }
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.number_of(Kind::Number)
    }

    /// Items with commas between them, and then the closing sign.
    fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(b',')? {
                return self.expected(&format!("',' or '{}'", char::from(close)));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEPTH_LIMIT {
            fail!(self.token.at, "types and constants may nest {DEPTH_LIMIT} deep, and this is deeper");
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Passes over one token, or if that is an opening bracket over all up to its mate.
    fn skip(&mut self) -> Result<()> {
        let mut open = 0_usize;
        loop {
            match self.token.kind {
                Kind::Sign(b'(' | b'[' | b'{') => open += 1,
                Kind::Sign(b')' | b']' | b'}') if open > 0 => open -= 1,
                Kind::End => return self.expected("a closing bracket"),
                _ => {}
            }
            self.advance()?;
            if open == 0 {
                return Ok(());
            }
        }
    }

    fn symbol(&mut self) -> Result<SymbolId> {
        let token = self.take(Kind::Global, "a name that begins with '@'")?;
        let (name, Program { symbols, symbol_ids, .. }) = (name_of(token), &mut self.program);
        let new =
            || symbols.push(Symbol { name, at: token.at, header: Header::default(), kind: SymbolKind::Undefined });
        Ok(*symbol_ids.entry(name).or_insert_with(new))
    }

    fn define_symbol(&mut self, id: SymbolId, at: Location, header: Header<'a>, kind: SymbolKind<'a>) -> Result<()> {
        let symbol = &mut self.program.symbols[id];
        if !matches!(symbol.kind, SymbolKind::Undefined) {
            fail!(at, "'@{}' is declared twice", symbol.name);
        }
        *symbol = Symbol { name: symbol.name, at, header, kind };
        Ok(())
    }

    fn local_named(&mut self, name: Name<'a>, at: Location) -> LocalId {
        let Scope { ids, names, awaited, .. } = &mut self.scope;
        *ids.entry(name).or_insert_with(|| {
            awaited.push(Some(at));
            names.push(name)
        })
    }

    fn local(&mut self) -> Result<LocalId> {
        let token = self.take(Kind::Local, "a name that begins with '%'")?;
        Ok(self.local_named(name_of(token), token.at))
    }

    /// Without a token it gets the next number.
    fn define_local(&mut self, token: Option<Token<'a>>) -> Result<LocalId> {
        let (name, at) = token.map_or((Name::Number(self.scope.next_number), self.token.at), |it| (name_of(it), it.at));
        if let Name::Number(number) = name {
            self.scope.next_number = number.saturating_add(1);
        }
        let id = self.local_named(name, at);
        if self.scope.awaited[id].take().is_none() {
            fail!(at, "'%{name}' is defined twice");
        }
        Ok(id)
    }

    fn take_if(&mut self, kind: Kind) -> Result<Option<Token<'a>>> {
        (self.token.kind == kind).then(|| self.advance()).transpose()
    }

    fn item(&mut self) -> Result<()> {
        match (self.token.kind, self.token.text) {
            (Kind::Global, _) => self.variable_or_alias(),
            (Kind::Local, _) => self.named_type(),
            (Kind::Metadata, _) => self.metadata_definition(),
            (Kind::Word, "define" | "declare") => self.function(),
            (Kind::Word, "attributes") => self.attribute_group(),
            (Kind::Word, "target") => {
                self.advance()?;
                let is_triple = self.eat_word("triple")?;
                if !is_triple {
                    self.expect_word("datalayout")?;
                }
                self.expect(b'=')?;
                let text = Some(self.text()?).filter(|text| !text.0.is_empty());
                *if is_triple { &mut self.program.triple } else { &mut self.program.data_layout } = text;
                Ok(())
            }
            (Kind::Word, "module") => {
                self.advance()?;
                self.expect_word("asm")?;
                self.text().map(|text| self.program.file_assembly.push(text))
            }
            (Kind::Word, "source_filename" | "uselistorder" | "uselistorder_bb") | (Kind::Sign(b'^'), _) => {
                self.skip_line()
            }
            // A comdat's members are weak, which is enough for the linker to take one of each.
            (Kind::Word, word) if word.starts_with('$') => self.skip_line(),
            _ => self.expected("a definition or a declaration"),
        }
    }

    fn skip_line(&mut self) -> Result<()> {
        self.skip()?;
        while self.is_on_same_line() {
            self.skip()?;
        }
        Ok(())
    }

    fn named_type(&mut self) -> Result<()> {
        let name = self.advance()?;
        self.expect(b'=')?;
        self.expect_word("type")?;
        let is_opaque = self.eat_word("opaque")?;
        let body = if is_opaque { self.program.types.intern(Type::Unsupported("opaque")) } else { self.ty()? };
        self.program.types.define(name.text, body, name.at)
    }

    /// The words before a function's result or a variable's kind. Also says whether one marks a mere declaration.
    fn header(&mut self) -> Result<(Header<'a>, bool)> {
        let (mut header, mut is_external) = (Header::default(), false);
        loop {
            match self.word() {
                "external" => is_external = true,
                "extern_weak" => (header.linkage, is_external) = (Linkage::ExternWeak, true),
                "private" => header.linkage = Linkage::Private,
                "internal" => header.linkage = Linkage::Internal,
                "available_externally" => header.linkage = Linkage::AvailableExternally,
                "linkonce" | "linkonce_odr" => header.linkage = Linkage::LinkOnce,
                "weak" | "weak_odr" => header.linkage = Linkage::Weak,
                "common" => header.linkage = Linkage::Common,
                "appending" => header.linkage = Linkage::Appending,
                "hidden" => header.visibility = Visibility::Hidden,
                "protected" => header.visibility = Visibility::Protected,
                "default" | "dso_local" | "dso_preemptable" | "unnamed_addr" | "local_unnamed_addr" => {}
                "thread_local" => {
                    header.is_thread_local = true;
                    if self.peek()?.kind == Kind::Sign(b'(') {
                        self.advance()?;
                    }
                }
                "addrspace" => {
                    header.address_space = self.address_space()?;
                    continue;
                }
                word @ ("dllimport" | "dllexport" | "externally_initialized") => refuse!(self.token.at, "'{word}'"),
                _ => return Ok((header, is_external)),
            }
            self.skip()?;
        }
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let (at, id) = (self.token.at, self.symbol()?);
        self.expect(b'=')?;
        let (mut header, is_external) = self.header()?;
        let kind = match self.word() {
            "alias" => {
                self.advance()?;
                self.ty()?;
                self.expect(b',')?;
                let is_bare = matches!(self.word(), "getelementptr" | "bitcast" | "addrspacecast" | "inttoptr");
                SymbolKind::Alias(if is_bare { self.value(Types::POINTER)? } else { self.operand()? })
            }
            word @ ("global" | "constant") => {
                self.advance()?;
                let ty = self.ty()?;
                let contents = (!is_external).then(|| self.value(ty)).transpose()?;
                SymbolKind::Variable { ty, is_constant: word == "constant", contents }
            }
            "ifunc" => refuse!(self.token.at, "'ifunc'"),
            _ => return self.expected("'global', 'constant' or 'alias'"),
        };
        while self.is_on_same_line() {
            if !self.placement(&mut header)? {
                self.skip()?;
            }
        }
        self.define_symbol(id, at, header, kind)
    }

    /// Takes a section or an alignment, if one is next.
    fn placement(&mut self, header: &mut Header<'a>) -> Result<bool> {
        match self.word() {
            "section" => header.section = Some(self.advance().and_then(|_| self.text())?.0),
            "align" => header.align = Some(self.alignment()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn function(&mut self) -> Result<()> {
        let is_defined = self.advance()?.text == "define";
        while self.token.kind == Kind::Metadata {
            self.advance()?;
            self.metadata_operand()?;
        }
        self.scope = Scope::default();
        let (mut header, convention, result) = (self.header()?.0, self.convention()?, self.result()?);
        let (at, id) = (self.token.at, self.symbol()?);
        let mut prototype =
            Prototype { convention, result, parameters: Vec::new(), variadic: None, attributes: Default::default() };
        let parameters = self.parameters(&mut prototype)?;
        while if is_defined { !self.is_at(b'{') } else { self.is_on_same_line() } {
            match self.word() {
                word @ ("gc" | "prefix" | "prologue") => refuse!(self.token.at, "'{word}' on a function"),
                // Only a landing pad needs it, and that is refused.
                "personality" => _ = self.advance().and_then(|_| self.operand())?,
                _ if self.token.kind == Kind::Metadata => _ = self.advance().and_then(|_| self.metadata_operand())?,
                _ if self.placement(&mut header)? || self.function_attribute(&mut prototype.attributes)? => {}
                _ => return self.expected(if is_defined { "'{'" } else { "an attribute" }),
            }
        }
        let body = is_defined.then(|| self.body(parameters)).transpose()?;
        self.define_symbol(id, at, header, SymbolKind::Function { prototype, body })
    }

    fn parameters(&mut self, prototype: &mut Prototype<'a>) -> Result<Vec<LocalId>> {
        self.expect(b'(')?;
        let locals = self.list(b')', |this| {
            if prototype.variadic.is_some() {
                return this.expected("nothing after '...'");
            } else if this.eat_word("...")? {
                prototype.variadic = Some(prototype.parameters.len() as u32);
                return Ok(None);
            }
            let ty = this.ty()?;
            prototype.parameters.push(this.parameter_attributes(ty)?);
            let name = this.take_if(Kind::Local)?;
            this.define_local(name).map(Some)
        })?;
        Ok(locals.into_iter().flatten().collect())
    }

    fn body(&mut self, parameters: Vec<LocalId>) -> Result<Body<'a>> {
        self.expect(b'{')?;
        let mut blocks = vec![self.block()?];
        while !self.eat(b'}')? {
            if self.word() == "uselistorder" { self.skip_line()? } else { blocks.push(self.block()?) }
        }
        let Scope { names, awaited, .. } = std::mem::take(&mut self.scope);
        if let Some((name, at)) = names.iter().zip(awaited).find_map(|(name, at)| Some((name, at?))) {
            fail!(at, "'%{name}' is not defined in this function");
        }
        Ok(Body { locals: names, parameters, blocks })
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let label = self.take_if(Kind::Label)?;
        let mut block = Block { label: self.define_local(label)?, instructions: Vec::new() };
        while !block.instructions.last().is_some_and(|last| last.opcode.is_terminator()) {
            if self.token.kind == Kind::Hash && self.token.text.starts_with("dbg_") {
                self.advance().and_then(|_| self.skip())?;
            } else {
                block.instructions.push(self.instruction()?);
            }
        }
        Ok(block)
    }
}
