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

fn cheapest(options: &[Priced], goal: Goal) -> Form {
    let price = |option: &Priced| {
        if goal == Goal::Bytes { (option.bytes, option.cycles) } else { (option.cycles, option.bytes) }
    };
    let best = options.iter().reduce(|best, option| if price(option) < price(best) { option } else { best });
    best.map_or(Form::Branch, |option| option.form)
}

impl Policy for Choose {
    fn choose(&self, &Question { options, spelling, goal }: &Question) -> (Form, &'static str) {
        match (self, goal) {
            (Choose::Auto, Goal::Nothing) => (Form::Branch, "not optimizing"),
            (Choose::Auto, Goal::Cycles) => (cheapest(options, goal), "fewest cycles"),
            (Choose::Auto, Goal::Bytes) => (cheapest(options, goal), "fewest bytes"),
            (Choose::Branch, _) => (Form::Branch, "-fchoose=branch"),
            (Choose::Select, _) => (cheapest(&options[1..], goal), "-fchoose=select"),
            (Choose::Source, _) if spelling == Spelling::Expression => {
                (cheapest(&options[1..], goal), "written as an expression")
            }
            (Choose::Source, _) => (Form::Branch, "written as a statement"),
        }
    }
}
