//! How often conditions hold and regions run. Where no profile or hint tells, the guesses follow Ball and Larus (1993).

use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::{Function, Module, NodeId, Op, RegionId, Spelling, Ty};

/// The share of a path that ends the program or calls a cold function.
pub const COLD: f32 = 0.0005;
/// The share of a path that leaves a loop.
pub const LOOP_EXIT: f32 = 0.08;
/// How often a loop's body runs for each time that the loop is reached.
pub const TRIPS: f32 = 10.0;
/// No estimate goes below this or above its reciprocal, however deep the nesting.
pub const LEAST: f32 = 1e-9;

/// How often a condition holds, judged by its form alone.
pub fn probability_by_form(function: &Function, condition: NodeId) -> f32 {
    let node = &function[condition];
    let constant = |index: usize| function.constant_signed(node.operands[index]);
    let equal = || match (function[node.operands[0]].ty, constant(1)) {
        (Ty::Ptr(_), _) => 0.3,
        (_, Some(0)) => 0.45,
        _ => 0.35,
    };
    match node.op {
        Op::Not => 1.0 - probability_by_form(function, node.operands[0]),
        Op::Eq | Op::FEq => equal(),
        Op::Ne => 1.0 - equal(),
        Op::Unordered => 0.01,
        // Every spelling of an overflow check gets one guess. What its handler does tells more.
        op if function.overflow_check(op, &node.operands).is_some() => 0.5,
        Op::SLt | Op::SLe if matches!(constant(1), Some(0 | 1)) => 0.3,
        Op::SLt | Op::SLe if matches!(constant(0), Some(0 | -1)) => 0.7,
        _ => 0.5,
    }
}

/// Whether a node is a call of a function that is marked as rarely called.
pub fn is_cold_call(module: &Module, function: &Function, node: NodeId) -> bool {
    matches!(function[node].op, Op::Call(_) | Op::MachineCall(_))
        && matches!(function[function[node].operands[0]].op, Op::Global(callee) if module[callee].callable().is_some_and(|it| it.cold))
}

/// How often each region runs for one call of its function.
pub struct Frequencies {
    regions: IndexVec<RegionId, f32>,
    /// The arms from which the innermost loop round them is left.
    leaving: IndexVec<RegionId, bool>,
}

impl Frequencies {
    pub fn new(module: &Module, function: &Function) -> Frequencies {
        let count = function.regions.len();
        let mut frequencies = Frequencies {
            regions: IndexVec::from_vec(vec![0.0; count]),
            leaving: IndexVec::from_vec(vec![false; count]),
        };
        frequencies.visit(module, function, Function::BODY, 1.0, None);
        frequencies
    }

    pub fn of(&self, region: RegionId) -> f32 {
        self.regions[region]
    }

    pub fn is_leaving(&self, arm: RegionId) -> bool {
        self.leaving[arm]
    }

    /// `repeat` is what this region gives as the enclosing loop's predicate.
    fn visit(
        &mut self,
        module: &Module,
        function: &Function,
        region: RegionId,
        frequency: f32,
        repeat: Option<NodeId>,
    ) {
        self.regions[region] = frequency.clamp(LEAST, 1.0 / LEAST);
        let frequency = self.regions[region];
        let mut repeat = repeat;
        for &node in function[region].iter().rev() {
            match function[node].op {
                Op::Theta(theta) => {
                    let theta = &function[theta];
                    let inside = frequency * theta.trips.unwrap_or(TRIPS);
                    self.visit(module, function, theta.body, inside, Some(theta.repeat))
                }
                Op::Gamma(id) => {
                    let gamma = &function[id];
                    let output = repeat.and_then(|repeat| gamma.outputs.iter().find(|output| output.port == repeat));
                    let selector = function[node].operands[0];
                    let mut weights: SmallVec<[f32; 2]> = SmallVec::new();
                    for (arm, &inner) in (0..).zip(&gamma.arms) {
                        self.leaving[inner] = output.map_or(repeat == Some(selector) && arm == 0, |it| {
                            function.constant_bits(it.result(arm)) == Some(0)
                                || (it.result(arm) == selector && arm == 0)
                        });
                        let cold = function.ends_unreachable(inner)
                            || function[inner].iter().any(|&it| is_cold_call(module, function, it));
                        weights.push(if cold {
                            COLD
                        } else if self.leaving[inner] {
                            LOOP_EXIT
                        } else {
                            1.0
                        });
                    }
                    let by_form = || match gamma.hint.spelling {
                        Spelling::Auxiliary => 0.8,
                        Spelling::Statement | Spelling::Expression => probability_by_form(function, selector),
                    };
                    let two_way = gamma.cases.is_none();
                    if let Some(holds) = gamma
                        .hint
                        .probability
                        .or_else(|| (two_way && weights[0] == weights[1]).then(by_form))
                        .filter(|_| two_way)
                    {
                        weights = SmallVec::from_buf([1.0 - holds, holds]);
                    }
                    if let Some(cases) = gamma.cases.as_ref().filter(|it| it.shares.len() == weights.len()) {
                        weights = SmallVec::from_slice(&cases.shares);
                    }
                    let total: f32 = weights.iter().sum();
                    for (arm, &inner) in (0..).zip(&gamma.arms) {
                        let share = weights[arm as usize] / total;
                        self.visit(module, function, inner, frequency * share, output.map(|it| it.result(arm)));
                    }
                    repeat = output.map(|it| it.default).or(repeat);
                }
                _ => {}
            }
        }
    }
}
