//! Writes a module round its functions: the machine, the static objects, the declarations and the flags.

use std::collections::BTreeSet;
use std::fmt::Write;

use weir_graph::{Diagnostic, Global, GlobalId, GlobalKind, Linkage};

use super::spelling::quoted;
use super::{LlvmFunction, LlvmWriter, refusal};
use crate::StackProtection;
use crate::sections::Object;

pub(super) fn write(writer: &LlvmWriter, file_name: &str, functions: &[LlvmFunction]) -> Result<String, Diagnostic> {
    let LlvmWriter { backend, dialect, .. } = writer;
    if let Some(reserved) = backend.reserved_registers.first() {
        return Err(refusal(reserved.at, "a global register variable"));
    }
    let mut text = format!("; llc{}\nsource_filename = {}\n", llc_options(writer), quoted(file_name));
    _ = writeln!(text, "target datalayout = \"{}\"", data_layout(writer));
    if !dialect.triple.is_empty() {
        _ = writeln!(text, "target triple = \"{}\"", dialect.triple);
    }
    backend.file_assembly.iter().for_each(|lines| _ = writeln!(text, "module asm {}", quoted(lines)));
    text.push('\n');

    let defined: BTreeSet<GlobalId> = functions.iter().map(|function| function.global).collect();
    let wanted = backend.reached_globals(functions.iter().flat_map(|it| &it.named).chain(&defined).copied());
    backend.objects(&wanted)?.iter().for_each(|object| text += &definition(writer, object));
    for (id, global) in backend.globals.iter_enumerated() {
        let (name, linkage) = (writer.symbol(id), writer.linkage(id));
        let is_spelled_out = dialect.forgets_weak && global.linkage == Linkage::ImportedWeak;
        if is_spelled_out && (wanted[id] || global.alias_of.is_some()) {
            _ = writeln!(text, "module asm {}", quoted(weak_directives(writer, global)?));
        }
        match (global.alias_of.filter(|_| !is_spelled_out), &global.kind) {
            (Some(target), kind) => {
                let ty = if let GlobalKind::Data(_) = kind { "i8" } else { "void ()" };
                _ = writeln!(
                    text,
                    "{name} = {linkage}alias {ty}, ptr{} {}",
                    writer.space_of(target),
                    writer.symbol(target)
                );
            }
            (None, GlobalKind::Data(data)) if wanted[id] && !global.linkage.is_defined_here() => {
                let (size, align) = data.shape.bytes();
                _ = writeln!(text, "{name} = {linkage}global [{size} x i8], align {}", align.max(1));
            }
            (None, GlobalKind::Function(callable)) if wanted[id] && !defined.contains(&id) => {
                let head = writer.head(&backend.types[callable.signature]);
                let linkage = if global.linkage.is_defined_here() { "" } else { &linkage };
                _ = writeln!(
                    text,
                    "declare {linkage}{} {name}({}){}",
                    head.result,
                    head.list(),
                    writer.program_space()
                );
            }
            (None, _) => {}
        }
    }
    let used =
        backend.globals.iter_enumerated().filter(|(id, it)| it.used && wanted[*id] && it.linkage.is_defined_here());
    let used: Vec<String> = used.map(|(id, _)| format!("ptr {}", writer.address(id))).collect();
    if !used.is_empty() {
        let (count, list) = (used.len(), used.join(", "));
        _ = writeln!(
            text,
            "@llvm.compiler.used = appending global [{count} x ptr] [{list}], section \"llvm.metadata\""
        );
    }
    functions.iter().for_each(|function| _ = write!(text, "\n{}", function.text));
    text.push('\n');
    let declarations: BTreeSet<&String> = functions.iter().flat_map(|it| &it.declarations).collect();
    declarations.into_iter().for_each(|declaration| _ = writeln!(text, "{declaration}"));
    Ok(text + &attributes_and_flags(writer))
}

/// What `llc` does not take from a module.
fn llc_options(writer: &LlvmWriter) -> String {
    let LlvmWriter { backend, dialect, has_back_end } = writer;
    let options = [
        (!dialect.processor.is_empty(), format!(" -mcpu={}", dialect.processor)),
        (!dialect.features.is_empty(), format!(" -mattr={}", dialect.features)),
        (*has_back_end && backend.target.description().system.is_some(), " -relocation-model=pic".into()),
    ];
    options.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

fn weak_directives(writer: &LlvmWriter, global: &Global) -> Result<String, Diagnostic> {
    let (name, target) = (&global.name, global.alias_of.map(|target| &writer.backend.globals[target].name));
    if [name].into_iter().chain(target).any(|name| name.contains(['"', '\\', '\n', '\r'])) {
        return Err(refusal(global.at, "a weak symbol with such a name"));
    }
    Ok(format!(".weak \"{name}\"") + &target.map_or(String::new(), |target| format!("\n.set \"{name}\", \"{target}\"")))
}

fn data_layout(writer: &LlvmWriter) -> String {
    if writer.has_back_end {
        return writer.dialect.data_layout.into();
    }
    let model = &writer.backend.layout.model;
    let aligned = |(kind, bits): (&str, u64)| format!("-{kind}{bits}:{}", bits.min(8 * model.max_align));
    let scalars =
        [("p:", model.pointer_bits.into()), ("i", 16), ("i", 32), ("i", 64), ("f", 32), ("f", 64), ("f", 128)];
    format!("e{}", scalars.map(aligned).concat())
}

/// An object is a packed structure of its bytes, its pointers and its zeros.
fn definition(writer: &LlvmWriter, object: &Object) -> String {
    let global = &writer.backend.globals[object.global];
    let data = global.data().expect("an object is data");
    let (mut members, mut done): (Vec<(String, String)>, u64) = (Vec::new(), 0);
    let (bytes, addresses) = object.image.map_or((&[][..], &[][..]), |image| (&image.bytes, &image.addresses));
    for held in addresses.iter().map(Some).chain([None]) {
        let end = held.map_or(object.size, |held| held.offset);
        let given = &bytes[bytes.len().min(done as usize)..bytes.len().min(end as usize)];
        if !given.is_empty() {
            members.push((format!("[{} x i8]", given.len()), format!("c{}", quoted(given))));
        }
        if let zeros @ 1.. = end - done - given.len() as u64 {
            members.push((format!("[{zeros} x i8]"), "zeroinitializer".into()));
        }
        let Some(held) = held else { break };
        let (ty, symbol) = (format!("ptr{}", writer.space_of(held.target)), writer.symbol(held.target));
        let value =
            if held.addend == 0 { symbol } else { format!("getelementptr (i8, {ty} {symbol}, i64 {})", held.addend) };
        members.push((ty, value));
        done = end + writer.backend.layout.pointer().bytes();
    }
    let contents = match &members[..] {
        [] => "[0 x i8] zeroinitializer".into(),
        [(ty, value)] => format!("{ty} {value}"),
        _ => {
            let types: Vec<&str> = members.iter().map(|it| it.0.as_str()).collect();
            let values: Vec<String> = members.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
            format!("<{{ {} }}> <{{ {} }}>", types.join(", "), values.join(", "))
        }
    };
    let (name, linkage) = (writer.symbol(object.global), writer.linkage(object.global));
    let kind = if data.constant && global.linkage != Linkage::Common { "constant" } else { "global" };
    let section = match (&global.section, writer.has_back_end) {
        (Some(name), false) => format!(", section {}", quoted(name)),
        _ if global.section.is_some() || data.in_flash => format!(", section {}", quoted(&object.section.name)),
        _ => String::new(),
    };
    let align = if writer.has_back_end { object.align } else { data.shape.bytes().1 };
    format!("{name} = {linkage}{kind} {contents}{section}, align {}\n", align.max(1))
}

/// The attributes `#0` of every function, the empty node `!0`, and the module's flags.
fn attributes_and_flags(writer: &LlvmWriter) -> String {
    let LlvmWriter { backend, dialect, has_back_end } = writer;
    let (options, has_system) = (backend.options, *has_back_end && backend.target.description().system.is_some());
    let attributes = [
        (true, "nounwind \"no-builtins\"".to_owned()),
        (options.small, "minsize optsize".into()),
        (!options.optimize, "noinline optnone".into()),
        (has_system && !options.omissions.unwind_tables, "uwtable".into()),
        (options.omissions.jump_tables, "\"no-jump-tables\"=\"true\"".into()),
        (!has_system, "null_pointer_is_valid".into()),
        (options.stack_protection == StackProtection::Large, "ssp".into()),
        (options.stack_protection == StackProtection::Strong, "sspstrong".into()),
        (options.stack_protection == StackProtection::All, "sspreq".into()),
        (options.frame_pointer, "\"frame-pointer\"=\"all\"".into()),
        (!dialect.processor.is_empty(), format!("\"target-cpu\"=\"{}\"", dialect.processor)),
        (!dialect.features.is_empty(), format!("\"target-features\"=\"{}\"", dialect.features)),
    ];
    let flags = [
        (!dialect.abi.is_empty(), format!("!{{i32 1, !\"target-abi\", !\"{}\"}}", dialect.abi)),
        (has_system, "!{i32 8, !\"PIC Level\", i32 2}".into()),
        (has_system && !options.pic, "!{i32 7, !\"PIE Level\", i32 2}".into()),
    ];
    let attributes: Vec<String> = attributes.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    let mut text = format!("attributes #0 = {{ {} }}\n\n!0 = !{{}}\n", attributes.join(" "));
    let mut names = Vec::new();
    for (number, (_, flag)) in (1..).zip(flags.into_iter().filter(|it| it.0)) {
        _ = writeln!(text, "!{number} = {flag}");
        names.push(format!("!{number}"));
    }
    text + &format!("!llvm.module.flags = !{{{}}}\n", names.join(", "))
}
