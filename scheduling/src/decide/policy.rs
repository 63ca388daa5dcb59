//! Policies: who picks among the priced forms.

use weir_graph::Spelling;

use super::{Form, Priced};
use crate::Goal;

/// A conditional that has more than one legal form.
#[non_exhaustive]
pub struct Question<'a> {
    /// The branch comes first.
    pub options: &'a [Priced],
    pub spelling: Spelling,
    pub goal: Goal,
}

pub trait Policy: Sync {
    /// Picks one of the options' forms, and says why.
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

fn cheapest<'a>(options: impl IntoIterator<Item = &'a Priced>, goal: Goal) -> Form {
    let best =
        options.into_iter().reduce(|best, option| if option.rank(goal) < best.rank(goal) { option } else { best });
    best.map_or(Form::Branch, |option| option.form)
}

impl Policy for Choose {
    fn choose(&self, &Question { options, spelling, goal }: &Question) -> (Form, &'static str) {
        let branch_free = || options.iter().filter(|option| option.form.is_branch_free());
        match (self, goal) {
            (Choose::Auto, Goal::Nothing) => (Form::Branch, "not optimizing"),
            (Choose::Auto, Goal::Cycles) => (cheapest(options, goal), "fewest cycles"),
            (Choose::Auto, Goal::Bytes) => (cheapest(options, goal), "fewest bytes"),
            (Choose::Branch, _) => (Form::Branch, "-fchoose=branch"),
            (Choose::Select, _) => (cheapest(branch_free(), goal), "-fchoose=select"),
            (Choose::Source, _) if spelling == Spelling::Expression => {
                (cheapest(branch_free(), goal), "written as an expression")
            }
            (Choose::Source, _) => (Form::Branch, "written as a statement"),
        }
    }
}
