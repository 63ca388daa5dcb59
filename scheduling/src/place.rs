//! Gives each node its region once the selects are known: sinks what only one arm demands, and keeps the costliest
//! constants and addresses of an inner loop in registers, if there seem to be registers to spare.

use rustc_hash::{FxHashMap, FxHashSet};
use weir_graph::estimate::Frequencies;
use weir_graph::{Builder, Function, Module, NodeId, Op, RegionId, ThetaId, Ty};

use crate::sink::sink_nodes;
use crate::{Costs, Goal};

/// The registers that are left for a loop's short-lived values.
const SCRATCH: usize = 4;

pub fn place(function: &mut Function, module: &Module, costs: &Costs, goal: Goal) {
    sink_nodes(function, goal, true);
    if !function.thetas.is_empty() && goal != Goal::Nothing && !costs.core.narrow {
        return_offsets(function, costs, Function::BODY, 0, &mut vec![0; function.nodes.len()]);
    }
    if function.thetas.is_empty() || goal != Goal::Cycles {
        return;
    }
    let frequencies = Frequencies::new(module, function);
    function.replace_nodes(|builder, id| {
        if let Op::Theta(theta) = builder.function[id].op {
            keep_in_registers(builder, theta, costs, &frequencies);
        }
        false
    });
}

/// Gives each access in a loop its own sum of a pointer and a small constant, which costs it nothing. One before the loop
/// would take a register, if reconstruction copied it for each way in. `levels` counts the thetas round each node.
fn return_offsets(function: &mut Function, costs: &Costs, region: RegionId, level: u16, levels: &mut [u16]) {
    let mut nodes = Vec::with_capacity(function[region].len());
    for id in std::mem::take(&mut function[region]) {
        levels[id.index()] = level;
        let is_loop = matches!(function[id].op, Op::Theta(_));
        for index in 0..function.subregions(id).len() {
            return_offsets(function, costs, function.subregions(id)[index], level + u16::from(is_loop), levels);
        }
        if let (Op::Load(_) | Op::Store(_), Some(&address)) = (function[id].op, function[id].operands.first())
            && let Some([base, offset]) = function.operands_of(Op::PtrAdd, address)
            && levels[address.index()] < level
            && !matches!(function[base].op, Op::Global(_))
            && function.constant_bits(offset).is_some_and(|it| it < costs.displacement().into())
        {
            function[id].operands[0] = function.add(function[address].clone());
            nodes.push(function[id].operands[0]);
        }
        nodes.push(id);
    }
    function[region] = nodes;
}

/// Whether an operand is a leaf that would take an instruction of its own.
fn is_costly(function: &Function, user: NodeId, index: usize, costs: &Costs) -> bool {
    let (user, operand) = (&function[user], function[user].operands[index]);
    match (function[operand].op, user.op) {
        (Op::Global(_), Op::PtrAdd) => function.constant_bits(user.operands[1]).is_none(),
        (Op::Const(_), Op::MachineCall(_) | Op::Gamma(_) | Op::Materialize | Op::Copy | Op::Fill) => false,
        (Op::Const(_), _) if function[operand].ty.is_vector() => true,
        (Op::Const(bits), _) if !function[operand].ty.is_float() => {
            let (value, immediate) = (function[operand].ty.signed(bits.get()), Ty::Int(costs.core.immediate_bits.0));
            immediate.signed(value as u128) != value && bits.get() != immediate.mask()
        }
        _ => false,
    }
}

fn keep_in_registers(builder: &mut Builder, theta: ThetaId, costs: &Costs, frequencies: &Frequencies) {
    let function = &*builder.function;
    let body = function[theta].body;
    let (mut defined, mut used) = (FxHashSet::default(), FxHashSet::default());
    let mut uses: Vec<(NodeId, usize)> = Vec::new();
    let mut weights: FxHashMap<NodeId, f32> = FxHashMap::default();
    let mut regions: Vec<RegionId> = vec![body];
    while let Some(region) = regions.pop() {
        let share = frequencies.of(region) / frequencies.of(body);
        for &id in function[region].iter().filter(|_| share > 0.2) {
            if matches!(function[id].op, Op::Theta(_) | Op::MachineCall(_)) {
                return;
            }
            regions.extend(function.subregions(id));
            defined.extend(function.output_ports(id).into_iter().chain([id]));
            for (index, &operand) in function[id].operands.iter().enumerate() {
                used.extend(
                    (!function[operand].op.is_leaf() || matches!(function[operand].op, Op::Parameter(_)))
                        .then_some(operand),
                );
                if is_costly(function, id, index, costs) {
                    uses.push((id, index));
                    *weights.entry(operand).or_default() += share;
                }
            }
        }
    }
    let spare = usize::from(costs.core.registers).saturating_sub(SCRATCH + used.difference(&defined).count());
    let mut leaves: Vec<(NodeId, f32)> = weights.into_iter().collect();
    leaves.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    // Vectors have registers of their own.
    let (vectors, scalars): (Vec<_>, Vec<_>) = leaves.into_iter().partition(|it| function[it.0].ty.is_vector());
    for (leaf, _) in scalars.into_iter().take(spare).chain(vectors) {
        let kept = builder.node(Op::Materialize, builder.function[leaf].ty, &[leaf]);
        for &(user, index) in &uses {
            let operand = &mut builder.function[user].operands[index];
            *operand = if *operand == leaf { kept } else { *operand };
        }
    }
}
