//! The parts of an aggregate by index, as an initializer names them: mostly all, and in order.

use std::collections::BTreeMap;

#[derive(Clone)]
pub(crate) struct Parts<T> {
    /// Those from index 0 on, up to the first gap.
    row: Vec<T>,
    /// Those that were named while there was a gap before them, and all later ones.
    #[expect(clippy::box_collection, reason = "few have it, and a large table has many of these")]
    scattered: Option<Box<BTreeMap<u64, T>>>,
}

impl<T> Default for Parts<T> {
    fn default() -> Self {
        Parts { row: Vec::new(), scattered: None }
    }
}

impl<T> FromIterator<T> for Parts<T> {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        Parts { row: parts.into_iter().collect(), scattered: None }
    }
}

impl<T> Parts<T> {
    pub(crate) fn only(index: u64, part: T) -> Self {
        let mut parts = Parts::default();
        parts.entry(index, || part);
        parts
    }

    pub(crate) fn len(&self) -> usize {
        self.row.len() + self.scattered.as_ref().map_or(0, |it| it.len())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn get(&self, index: u64) -> Option<&T> {
        self.row.get(index as usize).or_else(|| self.scattered.as_ref()?.get(&index))
    }

    /// The part with this index, which is made if there is none.
    pub(crate) fn entry(&mut self, index: u64, make: impl FnOnce() -> T) -> &mut T {
        match index.cmp(&(self.row.len() as u64)) {
            std::cmp::Ordering::Less => {}
            std::cmp::Ordering::Equal if self.scattered.is_none() => self.row.push(make()),
            _ => return self.scattered.get_or_insert_default().entry(index).or_insert_with(make),
        }
        &mut self.row[index as usize]
    }

    /// Drops all parts but one.
    pub(crate) fn keep(&mut self, index: u64) {
        let Parts { row, scattered } = std::mem::take(self);
        if let Some(part) = row.into_iter().nth(index as usize).or_else(|| scattered?.remove(&index)) {
            *self = Parts::only(index, part);
        }
    }

    /// In the order of their indices.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, &T)> {
        let scattered = self.scattered.iter().flat_map(|it| it.iter()).map(|(&index, part)| (index, part));
        self.row.iter().enumerate().map(|(index, part)| (index as u64, part)).chain(scattered)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.row.iter_mut().chain(self.scattered.iter_mut().flat_map(|it| it.values_mut()))
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.row.shrink_to_fit();
    }
}
