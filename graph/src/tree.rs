//! A tree that grows at its leaves and finds ancestors in logarithmic time, with Myers' skew-binary jump pointers.
//!
//! It holds dominator trees and region trees, which can be as deep as a function is long.

use index_vec::{Idx, IndexVec};

#[derive(Clone, Debug)]
pub struct Tree<I: Idx> {
    entries: IndexVec<I, Entry<I>>,
}

#[derive(Clone, Copy, Debug)]
struct Entry<I> {
    parent: I,
    jump: I,
    depth: u32,
}

impl<I: Idx> Tree<I> {
    /// A tree with room for the ids below `len`, of which only `root` is in it so far.
    pub fn new(root: I, len: usize) -> Tree<I> {
        Tree { entries: IndexVec::from_vec(vec![Entry { parent: root, jump: root, depth: 0 }; len]) }
    }

    /// Hangs `child` under a node that is in the tree.
    pub fn attach(&mut self, child: I, parent: I) {
        let above = self.entries[parent];
        let far = self.entries[above.jump];
        let evenly_spaced = above.depth - far.depth == far.depth - self.entries[far.jump].depth;
        let jump = if evenly_spaced { far.jump } else { parent };
        self.entries[child] = Entry { parent, jump, depth: above.depth + 1 };
    }

    /// The root is its own parent.
    pub fn parent(&self, node: I) -> I {
        self.entries[node].parent
    }

    pub fn depth(&self, node: I) -> u32 {
        self.entries[node].depth
    }

    /// The ancestor at a depth no greater than the node's own.
    pub fn ancestor_at(&self, mut node: I, depth: u32) -> I {
        while self.depth(node) > depth {
            let entry = self.entries[node];
            node = if self.depth(entry.jump) >= depth { entry.jump } else { entry.parent };
        }
        node
    }

    /// Whether `ancestor` is `node` or above it.
    pub fn encloses(&self, ancestor: I, node: I) -> bool {
        self.ancestor_at(node, self.depth(ancestor)) == ancestor
    }

    /// The deepest node that encloses both.
    pub fn common_ancestor(&self, left: I, right: I) -> I {
        let depth = self.depth(left).min(self.depth(right));
        let (mut left, mut right) = (self.ancestor_at(left, depth), self.ancestor_at(right, depth));
        while left != right {
            let (a, b) = (self.entries[left], self.entries[right]);
            (left, right) = if a.jump == b.jump { (a.parent, b.parent) } else { (a.jump, b.jump) };
        }
        left
    }
}

/// The nodes that `root` reaches in a directed graph of `len` nodes, in reverse postorder.
///
/// `successor(node, n)` gives a node's nth successor. The last successor of a node comes first in the result.
pub fn reverse_postorder<I: Idx>(root: I, len: usize, successor: impl Fn(I, usize) -> Option<I>) -> Vec<I> {
    let mut seen = vec![false; len];
    let mut order = Vec::new();
    let mut path = vec![(root, 0)];
    seen[root.index()] = true;
    while let Some((node, next)) = path.last_mut() {
        match successor(*node, *next) {
            Some(target) => {
                *next += 1;
                if !std::mem::replace(&mut seen[target.index()], true) {
                    path.push((target, 0));
                }
            }
            None => order.extend(path.pop().map(|(node, _)| node)),
        }
    }
    order.reverse();
    order
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RegionId;

    #[test]
    fn common_ancestors_agree_with_a_plain_climb() {
        let mut tree = Tree::new(RegionId::new(0), 300);
        for node in 1..300 {
            tree.attach(RegionId::new(node), RegionId::new(node - 1 - (node * node) % node.min(4)));
        }
        for (left, right) in (0..300).flat_map(|left| (0..300).map(move |right| (left, right))) {
            let (left, right) = (RegionId::new(left), RegionId::new(right));
            let (mut a, mut b) = (left, right);
            while a != b {
                if a > b { a = tree.parent(a) } else { b = tree.parent(b) }
            }
            assert_eq!(tree.common_ancestor(left, right), a);
            assert_eq!(tree.encloses(left, right), a == left);
        }
    }
}
