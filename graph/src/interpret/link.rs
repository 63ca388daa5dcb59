//! Does what a linker, a loader and the start-up code would: gives each symbol its object, and runs the constructors,
//! `main` and the destructors.

use rustc_hash::FxHashMap;

use super::calls::Callee;
use super::memory::Kind;
use super::value::Value;
use super::{Machine, Run, Stop, fault};
use crate::{Global, GlobalId, Initializer, Linkage, Ty};

/// A global, by its unit and its id there.
type Symbol = (usize, GlobalId);

impl<'a> Machine<'a> {
    fn globals(&self) -> impl Iterator<Item = (Symbol, &'a Global)> + use<'a> {
        let units = self.units.iter().enumerate();
        units.flat_map(|(unit, it)| it.module.globals.iter_enumerated().map(move |(id, global)| ((unit, id), global)))
    }

    fn global(&self, (unit, id): Symbol) -> &'a Global {
        &self.units[unit].module[id]
    }

    /// For each name that units share, the global that stands for it: its definition, or else a declaration.
    fn choose_definitions(&self) -> Run<FxHashMap<&'a str, Symbol>> {
        let strength = |global: &Global| match global.linkage {
            Linkage::Exported => (4, 0),
            Linkage::Common => (3, global.data().map_or(0, |data| data.shape.bytes().0)),
            Linkage::Weak => (2, 0),
            _ if global.alias_of.is_some() => (2, 0),
            Linkage::Imported => (1, 0),
            Linkage::ImportedWeak | Linkage::Internal => (0, 0),
        };
        let mut chosen = FxHashMap::default();
        for (symbol, global) in self.globals().filter(|it| it.1.linkage != Linkage::Internal) {
            let best = chosen.entry(global.name.as_str()).or_insert(symbol);
            if *best != symbol && [global, self.global(*best)].iter().all(|it| it.linkage == Linkage::Exported) {
                return fault(format!("'{}' is defined twice", global.name));
            }
            if strength(global) > strength(self.global(*best)) {
                *best = symbol;
            }
        }
        Ok(chosen)
    }

    pub(super) fn link(&mut self) -> Run<()> {
        let chosen = self.choose_definitions()?;
        let resolve = |symbol: Symbol, global: &Global| match global.linkage {
            Linkage::Internal => symbol,
            _ => chosen[global.name.as_str()],
        };
        let mut bodies = FxHashMap::default();
        for (index, body) in self.bodies.iter().enumerate() {
            let symbol = (body.unit, body.function.global);
            let definition = resolve(symbol, self.global(symbol));
            if definition == symbol || !self.global(definition).linkage.is_defined_here() {
                bodies.insert(definition, index);
            }
        }
        self.addresses =
            self.units.iter().map(|it| it.module.globals.iter().map(|_| Value::default()).collect()).collect();
        let definitions: Vec<_> =
            self.globals().filter(|&(symbol, global)| resolve(symbol, global) == symbol).collect();
        self.start_library()?;
        for &(symbol, global) in definitions.iter().filter(|it| it.1.alias_of.is_none()) {
            self.addresses[symbol.0][symbol.1] = self.place(global, bodies.get(&symbol).copied())?;
        }
        for (symbol, global) in self.globals() {
            let (unit, id) = resolve(symbol, global);
            let (unit, id) =
                self.global((unit, id)).alias_of.map_or((unit, id), |it| resolve((unit, it), self.global((unit, it))));
            self.addresses[symbol.0][symbol.1] = self.addresses[unit][id];
        }
        definitions.into_iter().try_for_each(|(symbol, global)| self.initialize(symbol, global))
    }

    fn place(&mut self, global: &'a Global, body: Option<usize>) -> Run<Value> {
        let name = global.name.as_str();
        let Some(data) = global.data() else {
            let callee = match (global.linkage, body) {
                (Linkage::ImportedWeak, _) => return Ok(Value::default()),
                (Linkage::Imported, _) | (_, None) => Callee::Library(name, body),
                (_, Some(body)) => Callee::Body(body),
            };
            let address = self.memory.allocate(
                Kind::Function(name),
                0,
                global.callable().and_then(|it| it.align).unwrap_or(2).into(),
            )?;
            self.callees.insert(address.bits as u64, callee);
            return Ok(address);
        };
        match global.linkage {
            Linkage::ImportedWeak => Ok(Value::default()),
            Linkage::Imported => {
                self.library_object(name)?.map_or_else(|| self.memory.allocate(Kind::Missing(name), 0, 1), Ok)
            }
            _ => {
                let (size, align) = data.shape.bytes();
                let written = if let Initializer::Image(image) = &data.contents { image.bytes.len() as u64 } else { 0 };
                self.memory.allocate(Kind::Static(name), size.max(written), align)
            }
        }
    }

    fn initialize(&mut self, (unit, id): Symbol, global: &'a Global) -> Run<()> {
        let Some(data) = global.data().filter(|_| global.linkage.is_defined_here()) else { return Ok(()) };
        let (object, pointer) = (self.addresses[unit][id], self.layout.pointer());
        if let Initializer::Image(image) = &data.contents {
            self.memory.write(object, &image.bytes)?;
            for it in &image.addresses {
                let address = self.addresses[unit][it.target].plus(it.addend as u64).cut(pointer);
                self.memory.store(object.plus(it.offset), pointer, address)?;
            }
        }
        if data.constant {
            self.memory.seal(object, &global.name);
        }
        Ok(())
    }

    /// Gives the program's status.
    pub(super) fn start(&mut self, arguments: &[String]) -> Run<i32> {
        let pointer = self.layout.pointer();
        let end = arguments.len() as u64 * pointer.bytes();
        let list = self.memory.allocate(Kind::Static("argv"), end + pointer.bytes(), pointer.bytes())?;
        for (index, argument) in (0..).zip(arguments) {
            let text = self.memory.allocate(Kind::Static("an argument"), argument.len() as u64 + 1, 1)?;
            self.memory.write(text, argument.as_bytes())?;
            self.memory.store(list.plus(index * pointer.bytes()), pointer, text)?;
        }
        let is_main = |global: &Global| global.name == "main" && global.linkage.is_defined_here();
        let Some(((unit, main), &Global { at, .. })) = self.globals().find(|it| is_main(it.1)) else {
            return fault("there is no function 'main'");
        };
        self.main = super::Site { unit, at };
        let arguments = [Value::new(arguments.len() as u64), list, list.plus(end)];
        self.listed(".init_array").into_iter().try_for_each(|it| self.call_back(it, &arguments).map(drop))?;
        let status = self.call_back(self.addresses[unit][main], &arguments)?.unwrap_or_default();
        let status = Ty::Int(self.layout.model.int_bits).signed(status.get("the status of 'main'")?);
        Err(self.exit(status as i32))
    }

    /// Runs the functions that `atexit` was given, and the destructors.
    pub(super) fn exit(&mut self, status: i32) -> Stop {
        if !std::mem::replace(&mut self.library.is_exiting, true) {
            let destructors = self.listed(".fini_array");
            self.library.at_exit.splice(..0, destructors);
        }
        while let Some(function) = self.library.at_exit.pop() {
            if let Err(stop) = self.call_back(function, &[]) {
                return stop;
            }
        }
        Stop::Exit(status)
    }

    /// The functions in the sections whose names begin so, in the order in which a linker would put them.
    fn listed(&self, section: &str) -> Vec<Value> {
        let mut listed = Vec::new();
        for ((unit, _), global) in self.globals() {
            let priority = global.section.as_ref().and_then(|name| name.strip_prefix(section));
            if let Some((priority, Initializer::Image(image))) = priority.zip(global.data().map(|data| &data.contents))
            {
                listed.extend(
                    image.addresses.iter().map(|it| ((priority.is_empty(), priority), self.addresses[unit][it.target])),
                );
            }
        }
        listed.sort_by_key(|entry| entry.0);
        listed.into_iter().map(|entry| entry.1).collect()
    }
}
