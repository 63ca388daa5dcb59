//! Properties of the graphs of the programs in `tests/run`: their text form, their order, their pictures.

use std::path::Path;

use fastrand::Rng;
use weir::options::Options;
use weir_graph::text::{self, Printer};
use weir_graph::{Function, Layout, NodeId, Op, RegionId, interpret, verify};

use crate::harness::{WEIR, attempt, check, files, repository};

fn stage(name: &str, path: &Path) -> String {
    check(Path::new("."), WEIR, &format!("graph -w --stage={name}"), &[path])
}

#[test]
fn text_parses_back_to_the_same_graph() {
    for path in files("tests/run", ".c") {
        for name in ["restructured", "bound", "optimized", "placed"] {
            let printed = stage(name, &path);
            let module = text::parse(printed.as_bytes()).unwrap_or_else(|error| panic!("{path:?} {name}: {error:?}"));
            assert_eq!(Printer { module: &module }.whole(), printed, "{path:?} {name}");
        }
    }
}

#[test]
fn a_stored_graph_compiles_to_the_same_code() {
    let folder = tempfile::tempdir().unwrap();
    for path in files("tests/run", ".c") {
        check(folder.path(), WEIR, "cc -w -O2 --emit=graph -o stored.weir", &[&path]);
        let [stored, direct] =
            [Path::new("stored.weir"), &path].map(|it| check(folder.path(), WEIR, "cc -w -O2 -S -o -", &[it]));
        assert_eq!(stored, direct, "{path:?}");
    }
}

/// Files that users stored must open in every later release, so these are never made anew.
#[test]
fn files_of_each_released_version_open() {
    for path in files("tests/formats", ".weir") {
        assert_eq!(check(Path::new("."), WEIR, "run", &[&path]), "opened\n");
    }
    let elsewhere = attempt(repository(), WEIR, "cc -S -o - --target=avr tests/formats/version1.weir", &[]);
    assert!(String::from_utf8_lossy(&elsewhere.stderr).contains("compiled for x86_64"), "{elsewhere:?}");
    for path in files("tests/formats", ".toml") {
        check(
            repository(),
            WEIR,
            &format!("run -fcosts=tests/formats/{} examples/search.c", path.file_name().unwrap().display()),
            &[],
        );
    }
}

/// Puts a region's nodes in a random order that keeps only the edges, the implied ones included.
fn shuffle(function: &mut Function, region: RegionId, random: &mut Rng) {
    let nodes = function[region].clone();
    let gives = |node: NodeId| function.output_ports(node).into_iter().chain([node]).map(move |value| (value, node));
    let owners: std::collections::HashMap<NodeId, NodeId> = nodes.iter().flat_map(|&node| gives(node)).collect();
    let mut edges = function.implied_edges(region);
    for &node in &nodes {
        for user in function.subregions(node).iter().flat_map(|&inner| function.nodes_in(inner)).chain([node]) {
            function.for_each_use(user, |value| edges.extend(owners.get(&value).map(|&owner| (owner, node))));
        }
    }
    // A `Result` goes with its effect, and nothing follows an `Unreachable`.
    let mut waiting: Vec<NodeId> =
        nodes.iter().copied().filter(|&node| !matches!(function[node].op, Op::Result(_) | Op::Unreachable)).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let ready: Vec<usize> =
            (0..waiting.len()).filter(|&index| edges.iter().all(|edge| edge.1 != waiting[index])).collect();
        let (first, node) = (order.len(), waiting.swap_remove(ready[random.usize(..ready.len())]));
        order.push(node);
        order.extend(
            nodes.iter().filter(|&&it| matches!(function[it].op, Op::Result(_)) && function[it].operands[0] == node),
        );
        edges.retain(|edge| !order[first..].contains(&edge.0));
    }
    order.extend(nodes.last().filter(|&&last| function[last].op == Op::Unreachable));
    function[region] = order;
    for inner in nodes.into_iter().flat_map(|node| function.subregions(node).to_vec()).collect::<Vec<_>>() {
        shuffle(function, inner, random);
    }
}

#[test]
fn only_edges_carry_meaning() {
    let random = &mut Rng::with_seed(7);
    let names = ["guarded_operations", "sorted_lookup", "limb_carry", "shared_base", "aliasing", "loops"];
    for (name, at) in names.into_iter().flat_map(|name| [(name, "bound"), (name, "optimized")]) {
        let mut module = text::parse(stage(at, &repository().join(format!("tests/run/{name}.c"))).as_bytes()).unwrap();
        module.functions.iter_mut().for_each(|function| shuffle(function, Function::BODY, random));
        module.functions.iter().for_each(|function| verify(&module, function).unwrap());
        let layout = Layout::new(Options::default().data_model(), &module.types);
        let setting = interpret::Setting {
            arguments: &[],
            input: &mut std::io::empty(),
            output: &mut std::io::sink(),
            errors: &mut std::io::sink(),
            is_rewritten: true,
            routine: |_, _| None,
        };
        let ending = interpret::run(&[interpret::Unit { module: &module, layout: &layout, abi: None }], setting);
        assert_eq!(ending.map(|it| it.status), Ok(0), "{name} {at}");
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    for path in files("tests/run", ".c") {
        let [one, four] =
            [1, 4].map(|count| check(Path::new("."), WEIR, &format!("cc -w -O2 -S -o - -fthreads={count}"), &[&path]));
        assert_eq!(one, four, "{path:?}");
    }
}
