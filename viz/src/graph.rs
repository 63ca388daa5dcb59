//! Draws a function's graph. A gamma or theta is a cluster that holds its ports and a cluster for each region.
//!
//! Values flow along black edges, the state along dashed red ones, and predicates along blue ones. Constants and other
//! leaves are written into their users. Auxiliary predicates are orange.

use dot_writer::{Attributes, Scope};
use weir_graph::text::Printer;
use weir_graph::{Flags, Function, Gamma, Module, NodeId, Op, RegionId, Theta, Ty};

use crate::picture::label;

pub(crate) fn draw(scope: &mut Scope, module: &Module, function: &Function, prefix: &str) {
    let mut drawing = Drawing { printer: Printer { module }, function, prefix, edges: Vec::new() };
    for &input in function.parameters.iter().chain([&Function::ENTRY]) {
        drawing.shape(scope, &drawing.name(input), &drawing.printer.value(function, input), "ellipse", "gray90");
    }
    drawing.region(scope, Function::BODY);
    let inputs: Vec<NodeId> = function.results.iter().copied().chain([function.exit]).collect();
    drawing.user(scope, format!("{prefix}return"), "return", &inputs, ("ellipse", "gray90"));
    // An edge that stands inside a cluster would pull its ends into that cluster.
    for (source, target) in &drawing.edges {
        let (colour, style) = match function[*source].ty {
            Ty::State => ("firebrick", "dashed"),
            Ty::Bool => ("royalblue", "solid"),
            _ => ("black", "solid"),
        };
        scope.edge(drawing.name(*source), target).attributes().set("color", colour, false).set("style", style, false);
    }
}

struct Drawing<'a> {
    printer: Printer<'a>,
    function: &'a Function,
    prefix: &'a str,
    edges: Vec<(NodeId, String)>,
}

fn cluster<'s, 'w>(scope: &'s mut Scope<'_, 'w>, title: &str, colour: &str) -> Scope<'s, 'w> {
    let mut cluster = scope.cluster();
    label(cluster.set("style", "rounded,filled", true).set("fillcolor", colour, true), [title]);
    cluster
}

impl Drawing<'_> {
    fn name(&self, node: NodeId) -> String {
        format!("{}{}", self.prefix, node.index())
    }

    fn is_drawn(&self, value: NodeId) -> bool {
        matches!(self.function[value].op, Op::Parameter(_) | Op::Entry) || !self.function[value].op.is_leaf()
    }

    fn shape(&self, scope: &mut Scope, name: &str, text: &str, shape: &str, colour: &str) {
        label(
            scope.node_named(name).set("shape", shape, false).set("style", "filled", false).set(
                "fillcolor",
                colour,
                true,
            ),
            [text],
        );
    }

    /// A shape with an edge from each input that is drawn, and the others in its text.
    fn user(&mut self, scope: &mut Scope, name: String, text: &str, inputs: &[NodeId], (shape, colour): (&str, &str)) {
        let values = inputs
            .iter()
            .filter(|&&it| self.function[it].ty != Ty::State)
            .map(|&it| self.printer.value(self.function, it));
        self.shape(scope, &name, format!("{text} {}", values.collect::<Vec<_>>().join(", ")).trim_end(), shape, colour);
        for &input in inputs {
            self.edges.extend(self.is_drawn(input).then(|| (input, name.clone())));
        }
    }

    fn port(&mut self, scope: &mut Scope, port: NodeId, inputs: &[NodeId]) {
        let node = &self.function[port];
        let colour = if node.flags.contains(Flags::AUXILIARY) { "orange" } else { "white" };
        let text = if node.ty == Ty::State {
            "state".into()
        } else {
            format!("%{}: {} =", port.index(), self.printer.ty(node.ty))
        };
        self.user(scope, self.name(port), &text, inputs, ("ellipse", colour));
    }

    fn region(&mut self, scope: &mut Scope, region: RegionId) {
        let function = self.function;
        for &id in &function[region] {
            let node = &function[id];
            match node.op {
                Op::Gamma(gamma) => self.gamma(&mut cluster(scope, "gamma", "#e3effa"), id, &function[gamma]),
                Op::Theta(theta) => self.theta(&mut cluster(scope, "theta", "#fbeee0"), id, &function[theta]),
                op => {
                    let (operation, inputs) = (self.printer.flagged(op, node.flags), node.inputs().collect::<Vec<_>>());
                    let (text, colour) = match node.ty {
                        Ty::State => (operation, "mistyrose"),
                        ty => (format!("%{}: {} = {operation}", id.index(), self.printer.ty(ty)), "white"),
                    };
                    self.user(scope, self.name(id), &text, &inputs, ("box", colour));
                }
            }
        }
    }

    fn gamma(&mut self, scope: &mut Scope, id: NodeId, gamma: &Gamma) {
        self.user(scope, self.name(id), "on", &self.function[id].operands, ("hexagon", "lightskyblue"));
        let mut titles = vec![String::new(); gamma.arms.len()];
        match &gamma.cases {
            None => titles = vec!["false".into(), "true".into()],
            Some(cases) => {
                cases.ranges.iter().for_each(|it| {
                    titles[it.arm as usize] += &format!("{}{} ", it.low, if it.high > it.low { "…" } else { "" })
                });
                titles[cases.default as usize] += "default";
            }
        }
        for (index, (&arm, title)) in gamma.arms.iter().zip(titles).enumerate() {
            let (start, mut inside) =
                (format!("{}_{index}", self.name(id)), cluster(scope, title.trim_end(), "#f8fbfe"));
            inside.node_named(&start).set("shape", "point", false).set("height", "0.05", false);
            self.region(&mut inside, arm);
            drop(inside);
            scope.edge(self.name(id), start).attributes().set("color", "royalblue", false).set(
                "arrowhead",
                "none",
                false,
            );
        }
        for output in &gamma.outputs {
            let inputs: Vec<NodeId> = if gamma.arms.len() == 2 {
                vec![output.result(0), output.result(1)]
            } else {
                output.values().collect()
            };
            self.port(scope, output.port, &inputs);
        }
    }

    fn theta(&mut self, scope: &mut Scope, id: NodeId, theta: &Theta) {
        let mut body = cluster(scope, "body", "#fffaf4");
        theta.variables.iter().for_each(|variable| self.port(&mut body, variable.port, &[variable.initial]));
        self.region(&mut body, theta.body);
        for variable in &theta.variables {
            let text = if self.function[variable.port].ty == Ty::State {
                "next state".into()
            } else {
                format!("next %{} =", variable.port.index())
            };
            self.user(
                &mut body,
                format!("{}_next", self.name(variable.port)),
                &text,
                &[variable.next],
                ("ellipse", "gray90"),
            );
        }
        self.user(&mut body, self.name(id), "repeat if", &[theta.repeat], ("hexagon", "burlywood"));
        drop(body);
        theta.outputs.iter().for_each(|output| self.port(scope, output.port, &[output.value]));
    }
}
