//! The `weir` program's command line. The options of `cc` are taken out first, since they do not fit clap's syntax.

use std::path::Path;

use clap::{CommandFactory, Parser};
use weir_backends::Target;

use super::{Failure, cc, explain, graph, layout, run, sweep, targets, tune, view, write};
use crate::options::{Options, Policies};
use weir_scheduling::Goal;

const SHARED: &str = "Every command takes the preprocessor, target, -O and -f options of `weir cc --help`. \
    All but cc optimize as -O2 does, unless told otherwise.";

const EXAMPLES: &str = "Examples:
  make CC=weir-cc                           build a project
  weir run hello.c                          compile and run
  weir cc -Os -mmcu=atmega328p blink.c      build firmware
  weir explain sort.c --target=all          branch or select, on each target
  weir view sort.c -o sort.html             see every stage
  weir manual | man -l -                    read the manual page";

/// An optimizing C compiler that chooses branch or select once it knows the machine
#[derive(Parser)]
#[command(name = "weir", version, after_help = format!("{SHARED}\n\n{EXAMPLES}"))]
enum Command {
    /// Compile and link, with gcc's command line; the same as weir-cc
    Cc,
    /// Compile a program and run it, or simulate a linked .elf file; exits with the program's status
    #[command(after_help = SHARED)]
    Run(run::Call),
    /// Print or draw a stage of the compilation
    #[command(after_help = SHARED)]
    Graph(graph::Call),
    /// Write one HTML page with the source, every stage, the decisions and the assembly; --target may name several
    #[command(after_help = SHARED)]
    View(view::Call),
    /// Show how each conditional was priced and decided; --target may name several, or all
    #[command(after_help = SHARED)]
    Explain(explain::Call),
    /// Show the offsets and holes of each record, and where arguments travel; --target may name several, or all
    #[command(after_help = format!("{}\n\n{SHARED}", layout::LEGEND))]
    Layout(layout::Call),
    /// Build and measure a program under each policy, reconstruction and varied cost; --target may name several
    #[command(after_help = SHARED)]
    Sweep(sweep::Call),
    /// Measure each conditional in each form, report the cost model's regret, and write the best decisions
    #[command(after_help = SHARED)]
    Tune(tune::Call),
    /// Print the target's built-in cost file
    #[command(after_help = SHARED)]
    Costs,
    /// List the targets, and the outside tools that each needs
    Targets(targets::Call),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Manual,
}

pub fn dispatch(arguments: Vec<String>) -> Result<(), Failure> {
    dispatch_with(arguments, &[])
}

pub(crate) fn dispatch_with(mut arguments: Vec<String>, policies: Policies) -> Result<(), Failure> {
    let mut options = Options::default();
    options.added_policies = policies;
    if arguments.first().is_some_and(|it| it == "cc") {
        return cc::run_with(arguments.split_off(1), options);
    }
    arguments.iter().try_for_each(|word| crate::words::require_text(word)).map_err(Failure::Usage)?;
    options.read_environment();
    let (each, own) = take_shared_options(options, arguments.clone()).map_err(Failure::Usage)?;
    let command = match Command::try_parse_from(own) {
        Ok(command) => command,
        Err(request) if !request.use_stderr() => return write(Path::new("-"), request.to_string().as_bytes()),
        Err(error) => {
            say!("{}", error.to_string().trim_end());
            return Err(Failure::Status(2));
        }
    };
    match (command, &each[..]) {
        (Command::Cc, _) => Err(Failure::Usage("'cc' comes before its options".into())),
        (Command::Completions { shell }, _) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "weir", &mut script);
            write(Path::new("-"), &script)
        }
        (Command::Manual, _) => write(Path::new("-"), super::manual::page(Command::command()).as_bytes()),
        (Command::Targets(call), _) => call.run(),
        (Command::View(call), _) => call.run(&each),
        (Command::Explain(call), _) => call.run(&each),
        (Command::Layout(call), _) => call.run(&each),
        (Command::Sweep(call), _) => call.run(&each, &arguments),
        (Command::Tune(call), _) => call.run(&each),
        (Command::Run(call), [options]) => call.run(options),
        (Command::Graph(call), [options]) => call.run(options),
        (Command::Costs, [options]) => {
            let given = options.cost_file().map_err(Failure::Fault)?.text;
            write(Path::new("-"), if options.has_back_end() { options.target.costs() } else { given }.as_bytes())
        }
        (Command::Run(_) | Command::Graph(_) | Command::Costs, _) => {
            Err(Failure::Usage("this command takes one target".into()))
        }
    }
}

/// Gives the options for each target that is named, and the words that are left for the command.
fn take_shared_options(mut options: Options, arguments: Vec<String>) -> Result<(Vec<Options>, Vec<String>), String> {
    let (mut own, mut targets) = (vec!["weir".to_owned()], None);
    options.goal = Goal::Cycles;
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        if word == "--" {
            own.extend([word].into_iter().chain(&mut words));
        } else if word == "--vary" {
            own.extend([word].into_iter().chain(words.next()));
        } else if word == "--target" {
            targets = Some(words.next().ok_or("'--target' needs a value")?);
        } else if let Some(list) = word.strip_prefix("--target=") {
            targets = Some(list.to_owned());
        } else if !options.accept(&word, &mut words)? {
            if word.starts_with("-f") {
                return Err(crate::options::refusal(&word));
            }
            own.push(word);
        }
    }
    let names: Vec<&str> = match targets.as_deref() {
        None => Vec::new(),
        Some("all") => Target::all().map(Target::name).collect(),
        Some(list) => list.split(',').collect(),
    };
    if let [name] = names[..] {
        options.accept(&format!("--target={name}"), &mut std::iter::empty())?;
    }
    if names.len() <= 1 {
        return options.check().map(|()| (vec![options], own));
    }
    options.may_be_refused = targets.as_deref() == Some("all");
    let each: Vec<Options> =
        names.into_iter().map(|name| options.for_one_of_several(name)).collect::<Result<_, _>>()?;
    match options.machine_flags().iter().find(|&flag| !each.iter().any(|it| it.machine_flags().contains(flag))) {
        Some(flag) => Err(format!("none of these targets takes '{flag}'")),
        None => Ok((each, own)),
    }
}
