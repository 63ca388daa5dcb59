//! Sketches a graph of gammas and thetas, and takes the prints by which two states of a graph are compared.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use weir_graph::{Function, Gamma, Module, NodeId, Op, RegionId, Spelling, Theta, Ty};

use super::spelling::{Speller, case_labels, look_of};
use super::{Form, Item, Key, Link, Look, Sketch, hash};

/// What an item computes, and where it stands. The state and the names are left out, which change without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Print {
    pub content: u64,
    pub home: u64,
}

/// Of a node that takes these values. A leaf counts by what it is, since its number may differ between stages.
pub(super) fn content(function: &Function, id: Option<NodeId>, inputs: impl IntoIterator<Item = NodeId>) -> u64 {
    let mut hasher = FxHasher::default();
    if let Some(node) = id.map(|id| &function[id]) {
        let op = if let Op::Gamma(_) | Op::Theta(_) = node.op { Op::Port } else { node.op };
        (op, node.ty, node.flags).hash(&mut hasher);
    }
    for input in inputs.into_iter().filter(|&input| function[input].ty != Ty::State) {
        let node = &function[input];
        if node.op.is_leaf() { (node.op, node.ty).hash(&mut hasher) } else { input.hash(&mut hasher) }
    }
    hasher.finish()
}

/// The print of each item that the function's sketch would have, but for the arms and the state's ports.
pub(crate) fn prints(function: &Function) -> FxHashMap<Key, Print> {
    let mut prints = FxHashMap::default();
    let mut add = |key: Key, owner: Option<NodeId>, inputs: &mut dyn Iterator<Item = NodeId>| {
        let own = if let Key::Node(id) = key { Some(id) } else { None };
        if own.is_none_or(|id| (function[id].op, function[id].ty) != (Op::Port, Ty::State)) {
            prints.insert(key, Print { content: content(function, own, inputs), home: hash(owner) });
        }
    };
    function.parameters.iter().for_each(|&parameter| add(Key::Node(parameter), None, &mut [].into_iter()));
    add(Key::Return, None, &mut function.results.iter().copied());
    let mut regions = vec![(Function::BODY, None)];
    while let Some((region, owner)) = regions.pop() {
        for &id in &function[region] {
            add(Key::Node(id), owner, &mut function[id].operands.iter().copied());
            regions.extend(function.subregions(id).iter().map(|&inner| (inner, Some(id))));
            if let Op::Gamma(gamma) = function[id].op {
                let gamma = &function[gamma];
                gamma
                    .outputs
                    .iter()
                    .for_each(|it| add(Key::Node(it.port), Some(id), &mut results(gamma, it).into_iter()));
            } else if let Op::Theta(theta) = function[id].op {
                let Theta { variables, outputs, repeat, .. } = &function[theta];
                variables
                    .iter()
                    .for_each(|it| add(Key::Node(it.port), Some(id), &mut [it.initial, it.next].into_iter()));
                outputs.iter().for_each(|it| add(Key::Node(it.port), Some(id), &mut [it.value].into_iter()));
                add(Key::Repeat(id), Some(id), &mut [*repeat].into_iter());
            }
        }
    }
    prints
}

/// What an output may be: if true and if false, or else each listed result and any default.
fn results(gamma: &Gamma, output: &weir_graph::GammaOutput) -> Vec<NodeId> {
    let default = (output.results.len() < gamma.arms.len()).then_some(output.default);
    match gamma.cases {
        None => vec![output.result(1), output.result(0)],
        Some(_) => output.results.iter().map(|result| result.1).chain(default).collect(),
    }
}

impl Sketch {
    pub fn of_graph(module: &Module, function: &Function) -> Sketch {
        let mut sketcher = Sketcher { speller: Speller::new(module, function), function, prints: prints(function) };
        sketcher.guess_names(Function::BODY);
        let (speller, at) = (&sketcher.speller, module[function.global].at);
        let parameter = |&id: &NodeId| {
            let text = format!("{}: {}", speller.value(id), speller.words.ty(function[id].ty));
            Item { at, ..sketcher.item(Key::Node(id), Look::Input, text, []) }
        };
        let mut items: Vec<Item> = function.parameters.iter().map(parameter).collect();
        items.extend(sketcher.region(Function::BODY));
        let text = format!("return {}", speller.values(&function.results)).trim_end().to_owned();
        items.push(sketcher.item(
            Key::Return,
            Look::Output,
            text,
            function.results.iter().copied().chain([function.exit]),
        ));
        Sketch::new(module, function.global, Form::Regions, items)
    }
}

struct Sketcher<'a> {
    speller: Speller<'a>,
    function: &'a Function,
    prints: FxHashMap<Key, Print>,
}

impl Sketcher<'_> {
    fn guess_names(&mut self, region: RegionId) {
        let function = self.function;
        for &id in &function[region] {
            match function[id].op {
                Op::Gamma(gamma) => {
                    function[gamma].arms.iter().for_each(|&arm| self.guess_names(arm));
                    function[gamma].outputs.iter().for_each(|it| self.speller.guess_name(it.port, it.values()));
                }
                Op::Theta(theta) => {
                    let theta = &function[theta];
                    theta.variables.iter().for_each(|it| self.speller.guess_name(it.port, [it.initial, it.next]));
                    self.guess_names(theta.body);
                    theta.outputs.iter().for_each(|it| self.speller.guess_name(it.port, [it.value]));
                }
                Op::Select => self.speller.guess_name(id, function[id].operands[1..].iter().copied()),
                _ => {}
            }
        }
    }

    fn item(&self, key: Key, look: Look, text: String, inputs: impl IntoIterator<Item = NodeId>) -> Item {
        let links = inputs.into_iter().map(|input| (Key::Node(input), self.speller.link(input))).collect();
        let item =
            Item { links, print: self.prints.get(&key).copied(), ..Item::new(key, look, text, Default::default()) };
        let Some(node) = item.node else { return item };
        Item { at: self.function[node].at, is_auxiliary: self.speller.is_auxiliary(node), ..item }
    }

    fn port(&self, port: NodeId, look: Look, value: String, inputs: impl IntoIterator<Item = NodeId>) -> Item {
        let name = self.speller.value(port);
        let text = if self.function[port].ty == Ty::State { "state".into() } else { format!("{name} = {value}") };
        self.item(Key::Node(port), look, text, inputs)
    }

    fn region(&self, region: RegionId) -> Vec<Item> {
        let item = |&id: &NodeId| match self.function[id].op {
            Op::Gamma(gamma) => self.gamma(id, &self.function[gamma]),
            Op::Theta(theta) => self.theta(id, &self.function[theta]),
            op => {
                let node = &self.function[id];
                let mut item = self.item(Key::Node(id), look_of(op, node.ty), self.speller.node(id), node.inputs());
                if let Op::Result(_) = op {
                    item.links[0].1 = self.speller.link(id);
                }
                item
            }
        };
        self.function[region].iter().map(item).collect()
    }

    fn gamma(&self, id: NodeId, gamma: &Gamma) -> Item {
        let (speller, selector) = (&self.speller, self.function[id].operands[0]);
        let (word, labels) = match &gamma.cases {
            None => ("if", vec!["false".into(), "true".into()]),
            Some(cases) => ("switch", case_labels(cases, gamma.arms.len())),
        };
        let arm = |((number, &region), label): ((u32, &RegionId), &String)| Item {
            children: self.region(region),
            ..self.item(Key::Arm(id, number), Look::Arm, label.clone(), [])
        };
        let mut children: Vec<Item> = (0..).zip(&gamma.arms).zip(&labels).map(arm).collect();
        if gamma.cases.is_none() {
            children.reverse();
        }
        for output in &gamma.outputs {
            let values = results(gamma, output);
            let text = match values[..] {
                [yes, no] if gamma.cases.is_none() => format!("{} ‖ {}", speller.value(yes), speller.value(no)),
                _ => {
                    let labels = output.results.iter().map(|result| labels[result.0 as usize].as_str()).chain(["else"]);
                    let listed =
                        labels.zip(&values).map(|(label, &value)| format!("{label}: {}", speller.value(value)));
                    listed.collect::<Vec<_>>().join(" ‖ ")
                }
            };
            children.push(self.port(output.port, Look::Output, text, values));
        }
        let text = format!("%{}: γ {word} {}", id.index(), speller.value(selector));
        let mut item = self.item(Key::Node(id), Look::Gamma, text, [selector]);
        item.links[0].1 = Link::Predicate;
        Item { children, is_auxiliary: gamma.hint.spelling == Spelling::Auxiliary, ..item }
    }

    fn theta(&self, id: NodeId, theta: &Theta) -> Item {
        let speller = &self.speller;
        let variable = |it: &weir_graph::ThetaVariable| {
            let text = format!("{} ↻ {}", speller.value(it.initial), speller.value(it.next));
            let mut item = self.port(it.port, Look::Input, text, [it.initial]);
            item.links.push((Key::Node(it.next), Link::Next));
            item
        };
        let mut children: Vec<Item> = theta.variables.iter().map(variable).collect();
        children.extend(self.region(theta.body));
        let text = format!("repeat if {}", speller.value(theta.repeat));
        let repeat = self.item(Key::Repeat(id), Look::Repeat, text, [theta.repeat]);
        children.push(Item { is_auxiliary: speller.is_auxiliary(theta.repeat), ..repeat });
        children.extend(
            theta.outputs.iter().map(|it| self.port(it.port, Look::Output, speller.value(it.value), [it.value])),
        );
        Item { children, ..self.item(Key::Node(id), Look::Theta, format!("%{}: θ loop", id.index()), []) }
    }
}
