//! The manual page: the help of every command, as roff.

use clap::Command;

pub(super) fn page(mut weir: Command) -> String {
    weir.build();
    let about = weir.get_about().map(ToString::to_string).unwrap_or_default();
    let mut page =
        format!(".TH WEIR 1 \"\" \"weir {}\"\n.SH NAME\nweir, weir\\-cc \\- {about}\n", env!("CARGO_PKG_VERSION"));
    section(&mut page, "SYNOPSIS", &weir.render_help().to_string());
    for command in weir.get_subcommands_mut().filter(|it| it.get_name() != "help") {
        let help = match command.get_name() {
            "cc" => include_str!("cc/help.txt").to_owned(),
            _ => command.clone().after_help(None::<&str>).render_help().to_string(),
        };
        section(&mut page, &format!("WEIR {}", command.get_name().to_uppercase()), &help);
    }
    page
}

/// Keeps the lines of the text as they are.
fn section(page: &mut String, title: &str, text: &str) {
    *page += &format!(".SH {title}\n.nf\n");
    page.extend(text.lines().map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-"))));
    *page += ".fi\n";
}
