//! Gives each function of a module its counters, and the record by which `runtime/profile.c` writes them out.
//!
//! A record holds the function's part of the profile as a template, so the runtime knows little of the format.

use std::path::Path;

use weir_graph::profile::{self, COUNTER_BYTES, Probes, Site, SiteKind};
use weir_graph::{
    Callable, Data, Function, Global, GlobalId, GlobalKind, Image, ImageAddress, Initializer, IntName, Layout, Linkage,
    Location, Module, Shape, Signature, Type, Visibility,
};

use super::{checksum, source_of};
use crate::source::quoted;

/// In a template: a counter, and one that is not written.
const COUNT: char = '\u{1}';
const PASS: char = '\u{2}';

/// The section that the linker gathers the records in.
const RECORDS: &str = "weir_profile";

/// Makes the bound functions of a module count, for the profile at `path`.
pub(crate) fn generate(path: &Path, module: &mut Module, functions: &mut [Function], layout: &mut Layout) {
    let (probes, source) = (declare_probes(module), source_of(module));
    layout.catch_up(&module.types);
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let path = add_text(module, path.as_os_str().as_encoded_bytes());
    for function in functions {
        if module[function.global].callable().is_some_and(|it| !it.duties.is_empty()) {
            continue;
        }
        let sites = profile::sites(function);
        let count = 1 + sites.iter().map(|site| site.kind.counters()).sum::<usize>();
        let counters = add_data(module, count as u64 * COUNTER_BYTES, Initializer::Zero);
        let text = template(&source, &module[function.global].name, &checksum(function, &sites), &sites);
        let (parts, width) = ([add_text(module, text.as_bytes()), counters, path], layout.pointer().bytes());
        let addresses = (0..).zip(parts).map(|(nth, target)| ImageAddress { offset: nth * width, target, addend: 0 });
        let image = Image { bytes: vec![0; 3 * width as usize], addresses: addresses.collect() };
        let record = add_data(module, 3 * width, Initializer::Image(image));
        (module[record].section, module[record].used) = (Some(RECORDS.to_owned()), true);
        profile::instrument(function, &sites, counters, probes, layout);
    }
}

fn template(source: &Path, name: &str, checksum: &str, sites: &[Site]) -> String {
    let line = |site: &Site| {
        let counts = match site.kind {
            SiteKind::Branch => format!("ways = [{COUNT}, {COUNT}], misses = {COUNT}{PASS}"),
            SiteKind::Switch(arms) => format!("ways = [{}]", vec![COUNT.to_string(); arms].join(", ")),
            SiteKind::Loop => format!("entries = {COUNT}, trips = {COUNT}"),
        };
        format!("  {{ line = {}, column = {}, {counts} }},\n", site.at.line, site.at.column)
    };
    let [conditionals, loops]: [String; 2] =
        [false, true].map(|loops| sites.iter().filter(|it| (it.kind == SiteKind::Loop) == loops).map(line).collect());
    format!(
        "\n[[function]]\nfile = {}\nname = {}\nchecksum = \"{checksum}\"\ncalls = {COUNT}\n\
         conditionals = [\n{conditionals}]\nloops = [\n{loops}]\n",
        quoted(&source.to_string_lossy()),
        quoted(name)
    )
}

fn add_global(module: &mut Module, name: String, linkage: Linkage, kind: GlobalKind) -> GlobalId {
    let (visibility, at) = (Visibility::Default, Location::NONE);
    module.globals.push(Global { name, linkage, visibility, section: None, used: false, alias_of: None, at, kind })
}

fn add_data(module: &mut Module, size: u64, contents: Initializer) -> GlobalId {
    let data = Data {
        shape: Shape::Bytes { size, align: COUNTER_BYTES },
        constant: false,
        in_flash: false,
        thread_local: None,
        contents,
    };
    add_global(module, format!(".Lprofile{}", module.globals.len()), Linkage::Internal, GlobalKind::Data(data))
}

fn add_text(module: &mut Module, bytes: &[u8]) -> GlobalId {
    add_data(module, bytes.len() as u64 + 1, Initializer::Image(Image { bytes: bytes.to_vec(), addresses: Vec::new() }))
}

fn declare_probes(module: &mut Module) -> Probes {
    let [result, pointer, unsigned] =
        [Type::Void, Type::Pointer, Type::Int(IntName::UnsignedInt)].map(|ty| module.types.intern(ty));
    let signature = Signature { parameters: vec![pointer, unsigned], result, variadic: None, unprototyped: false };
    let signature = module.types.signature(signature);
    let [enter, count, branch] = ["enter", "count", "branch"].map(|name| {
        let callable = Callable {
            unguarded: false,
            signature,
            inlining: Default::default(),
            cold: false,
            align: None,
            effects: Default::default(),
            duties: Default::default(),
            rounding: None,
        };
        add_global(module, format!("__weir_profile_{name}"), Linkage::Imported, GlobalKind::Function(callable))
    });
    Probes { signature, enter, count, branch }
}
