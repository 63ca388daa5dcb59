//! Runs Graphviz's `dot`.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use rayon::prelude::*;
use serde_json::Value;

use crate::failure::Failure;

/// How much DOT one run is given, so that small graphs share the cost of starting it.
const BATCH_BYTES: usize = 40_000;

fn run(format: &str, dot: &str) -> Result<Output, Failure> {
    let mut command = Command::new("dot");
    let started = command.arg(format).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.map_err(|error| Failure::Fault(format!("cannot run 'dot': {error}; install graphviz")))?;
    let mut input = child.stdin.take().expect("its input is a pipe");
    let done = std::thread::scope(|scope| {
        // If `dot` stops reading, its status tells why.
        scope.spawn(move || input.write_all(dot.as_bytes()));
        child.wait_with_output()
    });
    done.map_err(|error| Failure::Fault(format!("'dot' failed: {error}")))
}

pub(crate) fn svg(dot: &str) -> Result<Vec<u8>, Failure> {
    let Output { status, stdout, stderr } = run("-Tsvg", dot)?;
    let failure =
        || Failure::Fault(format!("'dot' failed ({status}): {}", String::from_utf8_lossy(&stderr).trim_end()));
    if status.success() { Ok(stdout) } else { Err(failure()) }
}

/// The layout of each graph, on all cores; `None` for one that Graphviz fails on.
pub(crate) fn layouts(graphs: &[String]) -> Result<Vec<Option<Value>>, Failure> {
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (index, graph) in graphs.iter().enumerate() {
        bytes += graph.len();
        if bytes >= BATCH_BYTES || index + 1 == graphs.len() {
            batches.push(&graphs[start..=index]);
            (start, bytes) = (index + 1, 0);
        }
    }
    Ok(batches.into_par_iter().with_max_len(1).map(lay_out).collect::<Result<Vec<_>, _>>()?.concat())
}

fn lay_out(graphs: &[String]) -> Result<Vec<Option<Value>>, Failure> {
    let printed = run("-Tjson0", &graphs.concat())?.stdout;
    let layouts: Vec<_> =
        serde_json::Deserializer::from_slice(&printed).into_iter().map_while(Result::ok).map(Some).collect();
    match graphs {
        _ if layouts.len() == graphs.len() => Ok(layouts),
        [_] => Ok(vec![None]),
        _ => Ok(graphs.chunks(1).map(lay_out).collect::<Result<Vec<_>, _>>()?.concat()),
    }
}
