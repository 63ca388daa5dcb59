//! Checks what a module assumes against a target. A refusal has the place in the source, and both answers.

use crate::{Assumption, Claim, Diagnostic, IntName, Layout, Module};

/// Gives the body of a macro that the target predefines.
pub type Macros<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Refuses a target that answers one of the module's assumptions otherwise.
pub fn check_assumptions(module: &Module, layout: &Layout, macros: Macros) -> Result<(), Diagnostic> {
    let refusal = |it: &Assumption| Some(Diagnostic { at: it.at, message: breach(it, layout, macros)? });
    module.assumptions.iter().filter(|it| !it.waived.contains(&layout.model.name)).find_map(refusal).map_or(Ok(()), Err)
}

fn breach(assumption: &Assumption, layout: &Layout, macros: Macros) -> Option<String> {
    let (target, about) = (&layout.model.name, assumption.about.as_str());
    let because = if about.is_empty() { String::new() } else { format!(": {about}") };
    let (asked, taken, found) = match &assumption.claim {
        Claim::Model(name) => {
            return (name != target)
                .then(|| format!("this was compiled for {name}, and cannot be bound to {target}{because}"));
        }
        Claim::NotModel(name) => return (name == target).then(|| format!("this cannot be bound to {target}{because}")),
        Claim::Equals(term, answer) => {
            let found = layout.value(*term).map_or("without a value".to_owned(), |it| it.integer().to_string());
            ("a constant here".to_owned(), (answer.get() as i128).to_string(), found)
        }
        Claim::Standard(ty, name) => {
            let spell = |name: IntName| format!("'{}'", layout.model.standard_name(name).spelling());
            ("a type here".to_owned(), spell(*name), layout.standard_name(*ty).map_or("no integer".into(), spell))
        }
        Claim::Macro(name, body) => {
            let spell = |body: Option<&str>| body.map_or("undefined".to_owned(), |body| format!("'{body}'"));
            (format!("the macro {name}"), spell(body.as_deref()), spell(macros(name).as_deref()))
        }
    };
    let asked = if about.is_empty() { &asked } else { about };
    (taken != found).then(|| format!("{asked} was taken to be {taken}, but is {found} on {target}"))
}
