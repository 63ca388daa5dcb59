//! Makes lanes of the members of records, where a loop does the same to each: the channels of a pixel, or the copies of
//! a body that was unrolled by hand. Nothing then has to be taken apart.

use rustc_hash::FxHashMap;

use super::formula::{Binary, Formulas, Id, Kind, union};
use super::memory::{Memory, Place, Store, Stream};

struct Roller<'a> {
    formulas: &'a mut Formulas,
    memory: &'a mut Memory,
    known: FxHashMap<Vec<Id>, Option<Id>>,
}

/// Needs each member that is loaded to be a stream of its own.
pub(super) fn roll(formulas: &mut Formulas, memory: &mut Memory) -> Option<()> {
    let (stores, members) = (std::mem::take(&mut memory.stores), memory.loads.len());
    memory.lanes_a_trip = stores.first()?.values.len();
    let mut roller = Roller { formulas, memory, known: FxHashMap::default() };
    for Store { stream, values } in stores {
        let value = roller.merge(&values).filter(|_| values.len() == roller.memory.lanes_a_trip)?;
        roller.memory.stores.push(Store { stream: plain(stream), values: vec![value] });
    }
    // The streams of single members are not to be loaded.
    memory.loads[..members].iter_mut().for_each(|it| it.epoch = usize::MAX);
    Some(())
}

fn plain(stream: Stream) -> Stream {
    Stream { place: Place { stride: stream.place.size, ..stream.place }, ..stream }
}

impl Roller<'_> {
    /// The formula that is each of these in turn.
    fn merge(&mut self, members: &[Id]) -> Option<Id> {
        if let Some(&known) = self.known.get(members) {
            return known;
        }
        let merged = self.derive(members);
        self.known.insert(members.to_vec(), merged);
        merged
    }

    fn pattern(&mut self, values: Vec<i128>) -> Option<Id> {
        let bounds = values.iter().map(|&it| (it, it)).reduce(union)?;
        self.formulas.patterns.push(values);
        Some(self.formulas.add(Kind::Pattern(self.formulas.patterns.len() - 1), bounds))
    }

    fn derive(&mut self, members: &[Id]) -> Option<Id> {
        let formulas = &*self.formulas;
        let (kind, bounds) = (formulas[members[0]].kind, members.iter().map(|&it| formulas[it].bounds).reduce(union)?);
        if let Some(values) = members.iter().map(|&it| formulas.value(it)).collect() {
            return self.pattern(values);
        } else if members.iter().all(|&it| !formulas[it].varies) {
            return (1..members.len()).try_fold(members[0], |merged, index| {
                let is_own = self.pattern((0..members.len()).map(|it| -i128::from(it == index)).collect())?;
                Some(self.formulas.select(is_own, members[index], merged, 64))
            });
        } else if let Kind::Load(first, _) = kind {
            let first = self.memory.loads[first];
            let is_next = |(index, &id): (i64, &Id)| {
                let place = Place { constant: first.place.constant + index * first.place.size, ..first.place };
                matches!(formulas[id].kind, Kind::Load(own, _) if self.memory.loads[own] == Stream { place, ..first })
            };
            (first.guard.is_none() && first.place.members() == members.len() && (0..).zip(members).all(is_next))
                .then_some(())?;
            self.memory.loads.push(plain(first));
            return Some(self.formulas.add(Kind::Load(self.memory.loads.len() - 1, 0), bounds));
        }
        let model = Some(kind.operands()).filter(|it| !it.is_empty())?;
        let mut columns = vec![Vec::new(); model.len()];
        for &member in members {
            let mut operands = formulas[member].kind.operands();
            (operands.len() == model.len() && kind.with_operands(&operands) == formulas[member].kind).then_some(())?;
            // The order of commuting operands is that in which they were made.
            let likeness = |id: Id| (formulas[id].varies, std::mem::discriminant(&formulas[id].kind));
            let commutes = matches!(kind, Kind::Binary(op, ..) if !matches!(op, Binary::Sub | Binary::Less));
            if commutes && likeness(operands[0]) != likeness(model[0]) && likeness(operands[1]) == likeness(model[0]) {
                operands.swap(0, 1);
            }
            columns.iter_mut().zip(operands).for_each(|(column, operand)| column.push(operand));
        }
        let operands: Vec<Id> = columns.iter().map(|it| self.merge(it)).collect::<Option<_>>()?;
        Some(self.formulas.add(kind.with_operands(&operands), bounds))
    }
}
