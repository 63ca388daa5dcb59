//! A policy of one's own, run against the built-in ones:
//!
//! ```sh
//! cargo run --release --example policy -- sweep examples/coin.c --target=x86_64,avr,msp430 -o coin
//! ```
//!
//! The program takes every command of `weir`, and there `-fchoose=small-arms` names the new policy.

use weir::{Form, Policy, Question};

/// The rule of many compilers: go without a branch wherever that makes little code, whatever the condition does.
struct SmallArms;

impl Policy for SmallArms {
    fn choose(&self, question: &Question) -> (Form, &'static str) {
        let branch_free = question.options.iter().filter(|option| option.form.is_branch_free());
        match branch_free.min_by(|one, other| one.bytes.total_cmp(&other.bytes)) {
            Some(option) if option.bytes <= 12.0 => (option.form, "the arms are small"),
            _ => (Form::Branch, "the arms are large"),
        }
    }
}

fn main() -> std::process::ExitCode {
    weir::main(&[("small-arms", &SmallArms)])
}
