//! Gives the outline of an input: the front end's for C, and the like for a graph.

use weir_frontend::c::{self, Origin, Outline, OutlinedFunction, OutlinedRecord};
use weir_graph::bind::{bind_globals, check_assumptions};
use weir_graph::text::Printer;
use weir_graph::{Definition, Global, Layout, Module, Ty, Type, TypeId};

use crate::driver::{conclude, late_fault, translate};
use crate::failure::Failure;
use crate::options::Options;
use crate::source::{Language, Source};

pub(super) fn of(source: &Source, options: &Options) -> Result<Outline, Failure> {
    if let Language::C | Language::Preprocessed = source.language {
        options.costs().map_err(Failure::Fault)?;
        return conclude(source.with_input(options, c::outline), options);
    }
    let mut module = Module { functions: Vec::new(), ..translate(source, options)?.0.module };
    let layout = Layout::new(options.data_model(), &module.types);
    let outline = Speller { module: &module, layout: &layout }.outline();
    // Its figures hold only where its assumptions do.
    check_assumptions(&module, &layout, &options.target_macros())
        .and_then(|()| bind_globals(&mut module, &layout))
        .map_err(|fault| late_fault(fault, &module.files))?;
    Ok(outline)
}

struct Speller<'a> {
    module: &'a Module,
    layout: &'a Layout,
}

impl Speller<'_> {
    fn outline(&self) -> Outline {
        let types = &self.module.types;
        let record = |definition: &Definition| {
            let Definition::Record(id) = *definition else { return None };
            let member_types = types[id].members.iter().map(|member| self.spell(member.ty)).collect();
            Some(OutlinedRecord { id, name: types[id].name.clone(), origin: None, member_types })
        };
        Outline {
            types: types.clone(),
            records: types.definitions().iter().filter_map(record).collect(),
            functions: self.module.globals.iter().filter_map(|global| self.function(global)).collect(),
        }
    }

    fn function(&self, global: &Global) -> Option<OutlinedFunction> {
        let id = global.callable()?.signature;
        let signature = &self.module.types[id];
        let file = self.module.files.get(usize::from(global.at.file)).filter(|_| global.at.line > 0);
        Some(OutlinedFunction {
            name: global.name.clone(),
            origin: file.map(|file| Origin { file: file.into(), line: global.at.line, in_system_header: false }),
            signature: Ok(id),
            parameters: signature.parameters.iter().map(|&ty| (String::new(), self.spell(ty))).collect(),
            result: self.spell(signature.result),
        })
    }

    /// A type by its word in the text form, or else by what it comes to.
    fn spell(&self, mut ty: TypeId) -> String {
        const DEEPEST: usize = 8;
        let (types, printer, mut counts) = (&self.module.types, Printer { module: self.module }, String::new());
        for _ in 0..DEEPEST {
            let core = match (types[ty], self.layout.scalar(ty)) {
                (Type::Array(element, count), _) => {
                    counts += &format!("[{}]", self.layout.value(count).map_or(0, |count| count.integer()));
                    ty = element;
                    continue;
                }
                (Type::Aligned(inner, _), _) => {
                    ty = inner;
                    continue;
                }
                (Type::Record(record), _) => {
                    super::survey::title(super::survey::keyword(&types[record]), &types[record].name)
                }
                (Type::Enum { .. }, _) => "enum".to_owned(),
                (Type::Bool | Type::Int(_) | Type::Float(_) | Type::Pointer, _) | (_, None) => {
                    printer.ty(Ty::Portable(ty))
                }
                (_, Some(scalar)) => printer.ty(scalar.ty()),
            };
            return format!("{core} {counts}").trim_end().to_owned();
        }
        format!("... {counts}")
    }
}
