//! Policies: who picks among the priced forms.

use super::{Form, Priced};
use crate::Goal;

/// A conditional whose arms may both run, so that its form is open.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// The legal forms with their prices. The branch comes first.
    pub options: &'a [Priced],
    pub goal: Goal,
    /// Whether it was written with `?:`, or as the value of `&&` or `||`.
    pub is_expression: bool,
    /// How often the condition holds, from 0 to 1: measured, hinted or guessed.
    pub probability: f32,
    /// How often a branch on it would be mispredicted, from 0 to 1: measured, hinted or guessed.
    pub miss_rate: f32,
}

/// Who picks the form of each conditional. It is not asked where the source or a decisions file gives an order.
pub trait Policy: Sync {
    /// Picks one of the options' forms, and says why, for `weir explain`. Any other form stands for the branch.
    fn choose(&self, question: &Question) -> (Form, &'static str);
}

/// The built-in policies, as `-fchoose` names them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choose {
    #[default]
    Auto,
    Branch,
    Select,
    Source,
}

pub(super) fn cheapest<'a>(options: impl IntoIterator<Item = &'a Priced>, goal: Goal) -> Form {
    let best =
        options.into_iter().reduce(|best, option| if option.rank(goal) < best.rank(goal) { option } else { best });
    best.map_or(Form::Branch, |option| option.form)
}

impl Policy for Choose {
    fn choose(&self, &Question { options, is_expression, goal, .. }: &Question) -> (Form, &'static str) {
        let branch_free = || options.iter().filter(|option| option.form.is_branch_free());
        match (self, goal) {
            (Choose::Auto, Goal::Nothing) => (Form::Branch, "not optimizing"),
            (Choose::Auto, Goal::Cycles) => (cheapest(options, goal), "fewest cycles"),
            (Choose::Auto, Goal::Bytes) => (cheapest(options, goal), "fewest bytes"),
            (Choose::Branch, _) => (Form::Branch, "-fchoose=branch"),
            (Choose::Select, _) => (cheapest(branch_free(), goal), "-fchoose=select"),
            (Choose::Source, _) if is_expression => (cheapest(branch_free(), goal), "written as an expression"),
            (Choose::Source, _) => (Form::Branch, "written as a statement"),
        }
    }
}
