//! What a sweep varies, and the options of each combination.

use weir_scheduling::{Costs, TomlError, TomlFile};

use crate::failure::Failure;
use crate::options::Options;

const MAX_VARIANTS: usize = 10_000;

/// A key and the values to try.
#[derive(Clone)]
pub(super) struct Axis {
    key: String,
    pub(super) values: Vec<String>,
}

impl Axis {
    pub(super) fn parse(text: &str) -> Result<Axis, String> {
        let (key, values) = text.split_once('=').filter(|it| !it.0.is_empty()).ok_or("expected KEY=VALUE,VALUE…")?;
        let is_macro = key.strip_prefix("-D").is_some_and(|name| !name.is_empty());
        if key.starts_with('-') && !is_macro && key != "-O" && !key.starts_with("-f") {
            return Err("the key is one of the cost file, -DNAME, -O, or an -f option that takes a value".to_owned());
        }
        let values: Vec<String> = values.split(',').map(str::to_owned).collect();
        match values.iter().any(String::is_empty) {
            true => Err("a value is empty".to_owned()),
            false => Ok(Axis { key: key.to_owned(), values }),
        }
    }

    /// For a column or a caption.
    pub(super) fn name(&self) -> &str {
        match self.key.as_str() {
            "-fchoose" => "policy",
            "-freconstruct" => "reconstruction",
            "-O" => "level",
            key => key.strip_prefix("-D").or(key.strip_prefix("-f")).unwrap_or(key),
        }
    }

    fn is_option(&self) -> bool {
        self.key.starts_with('-')
    }

    fn apply(&self, value: &str, options: &mut Options) -> Result<(), Failure> {
        if self.is_option() {
            let word = format!("{}{}{value}", self.key, if self.key == "-O" { "" } else { "=" });
            let is_known = options.accept(&word, &mut std::iter::empty()).map_err(Failure::Usage)?;
            return if is_known { Ok(()) } else { Err(Failure::Usage(crate::options::refusal(&word))) };
        }
        options.costs().map_err(Failure::Fault)?;
        let wrong = |TomlError { key, problem, .. }| {
            let target = options.target.name();
            Failure::Usage(format!(
                "'--vary {}={value}' does not fit the costs of {target}: `{key}`: {problem}",
                self.key
            ))
        };
        let file = options.cost_file().map_err(Failure::Fault)?;
        let text = file.with(&self.key, value).map_err(wrong)?;
        Costs::parse(TomlFile { text: &text, ..file }).map_err(wrong)?;
        options.set_costs(file.name.to_owned(), text);
        Ok(())
    }
}

/// The axes: the policy, the reconstruction, and then the user's.
pub(super) struct Plan {
    pub(super) axes: Vec<Axis>,
}

pub(super) struct Variant {
    pub(super) options: Options,
    /// For each axis, the index of its value.
    pub(super) position: Vec<usize>,
}

impl Plan {
    pub(super) const FIRST_VARIED: usize = 2;

    /// A policy or a reconstruction among `words` is the only one that is tried.
    pub(super) fn new(mut varied: Vec<Axis>, options: &Options, words: &[String]) -> Result<Plan, Failure> {
        let (mut axes, policies) = (Vec::new(), options.policy_names().join(","));
        for (key, all) in [("-fchoose", policies.as_str()), ("-freconstruct", "predicative,structured")] {
            let given = words.iter().take_while(|word| *word != "--");
            let given = given.filter_map(|word| word.strip_prefix(key)?.strip_prefix('=')).last();
            axes.push(match varied.iter().position(|axis| axis.key == key) {
                Some(index) => varied.remove(index),
                None => Axis::parse(&format!("{key}={}", given.unwrap_or(all))).map_err(Failure::Usage)?,
            });
        }
        for axis in varied {
            if axes.iter().any(|it| it.key == axis.key) {
                return Err(Failure::Usage(format!("'{}' is varied twice", axis.key)));
            }
            axes.push(axis);
        }
        Ok(Plan { axes })
    }

    /// By target, then by the user's axes, then by policy and reconstruction.
    pub(super) fn variants(&self, each: &[Options]) -> Result<Vec<Variant>, Failure> {
        if self.axes.iter().fold(each.len(), |count, axis| count.saturating_mul(axis.values.len())) > MAX_VARIANTS {
            return Err(Failure::Usage(format!("a sweep has at most {MAX_VARIANTS} variants")));
        }
        let mut positions = vec![vec![0; self.axes.len()]];
        for axis in (Plan::FIRST_VARIED..self.axes.len()).chain(0..Plan::FIRST_VARIED) {
            let moved = |position: &[usize], value| [&position[..axis], &[value], &position[axis + 1..]].concat();
            let values = 0..self.axes[axis].values.len();
            positions = positions.iter().flat_map(|it| values.clone().map(|value| moved(it, value))).collect();
        }
        let mut variants = Vec::new();
        for (options, position) in each.iter().flat_map(|it| positions.iter().map(move |position| (it, position))) {
            let mut options = options.clone();
            // A cost file that is varied must be in place before its keys are.
            for is_option in [true, false] {
                for (axis, &value) in self.axes.iter().zip(position).filter(|it| it.0.is_option() == is_option) {
                    axis.apply(&axis.values[value], &mut options)?;
                }
            }
            options.warnings.are_silenced |= *position != positions[0];
            variants.push(Variant { options, position: position.clone() });
        }
        Ok(variants)
    }

    pub(super) fn values<'a>(&'a self, variant: &'a Variant) -> impl Iterator<Item = &'a str> {
        self.axes.iter().zip(&variant.position).map(|(axis, &value)| axis.values[value].as_str())
    }

    pub(super) fn describe(&self, variant: &Variant) -> String {
        let setting = |(axis, value): (&Axis, &str)| format!(", {} {value}", axis.name());
        variant.options.target.name().to_owned()
            + &self.axes.iter().zip(self.values(variant)).map(setting).collect::<String>()
    }

    /// Whether two variants have the same macros, and so must behave alike.
    pub(super) fn is_same_source(&self, one: &Variant, other: &Variant) -> bool {
        let agrees =
            |(index, axis): (usize, &Axis)| !axis.key.starts_with("-D") || one.position[index] == other.position[index];
        self.axes.iter().enumerate().all(agrees)
    }
}
