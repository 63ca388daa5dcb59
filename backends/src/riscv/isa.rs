//! `-march`, `-mtune` and the other options that say which RISC-V processor is meant, and the macros that follow.

use super::RiscV;
use crate::target::{Features, Tuning};

const IN_ORDER: [&str; 5] = ["in-order", "rocket", "sifive-", "thead-c906", "spacemit-x60"];
const OUT_OF_ORDER: [&str; 6] = ["out-of-order", "generic-ooo", "sifive-p", "xiangshan", "veyron", "thead-c910"];

impl RiscV {
    /// `None` if the option is none of this machine's.
    pub(super) fn obey(self, features: &mut Features, flag: &str) -> Option<Result<(), String>> {
        let (key, value) = flag.split_once('=').unwrap_or((flag, ""));
        let (abi, begins) = (if self.is_wide() { "lp64d" } else { "ilp32" }, |names: &[&str]| {
            names.iter().any(|it| value.starts_with(it))
        });
        match key {
            "-march" => return Some(self.read_extensions(features, value)),
            "-mabi" if value == abi => {}
            "-mabi" => return Some(Err(format!("weir has only the ABI {abi} here"))),
            "-mtune" | "-mcpu" if begins(&OUT_OF_ORDER) => features.tuning = Some(Tuning::OutOfOrder),
            "-mtune" | "-mcpu" if value == "generic" || value == "size" => features.tuning = None,
            "-mtune" | "-mcpu" if begins(&IN_ORDER) => features.tuning = Some(Tuning::InOrder),
            "-mtune" | "-mcpu" => {
                return Some(Err("unknown core; try in-order, out-of-order, rocket or generic-ooo".into()));
            }
            "-mstrict-align" | "-mno-strict-align" => features.takes_unaligned = Some(key != "-mstrict-align"),
            "-mrelax" | "-mno-relax" => features.is_unrelaxed = key != "-mrelax",
            // RV64 code finds its data by distance, and on RV32 an absolute address reaches everything.
            "-mcmodel" if value == "medlow" || value == "medany" => {}
            _ => return None,
        }
        Some(Ok(()))
    }

    /// Extensions that weir makes no use of may be named.
    fn read_extensions(self, features: &mut Features, name: &str) -> Result<(), String> {
        let (prefix, example) = if self.is_wide() { ("rv64", "rv64gc") } else { ("rv32", "rv32imac") };
        let malformed = || format!("expected {example}, {example}_zicond or the like");
        let rest = name.strip_prefix(prefix).filter(|it| it.starts_with(['i', 'g'])).ok_or_else(malformed)?;
        let (letters, long) = rest.split_at(rest.find(['z', 's', 'x']).unwrap_or(rest.len()));
        if !letters.chars().all(|it| "gimafdqcbvhp_".contains(it) || it.is_ascii_digit()) {
            return Err(malformed());
        }
        let has = |letter: char| letters.contains(letter) || (letters.contains('g') && "mafd".contains(letter));
        if let Some(missing) = if self.is_wide() { "mfd" } else { "m" }.chars().find(|&it| !has(it)) {
            return Err(format!("weir needs the extension {}", missing.to_ascii_uppercase()));
        }
        let is_named =
            |wanted: &str| long.split('_').any(|it| it.split(|it: char| it.is_ascii_digit()).next() == Some(wanted));
        (features.is_uncompressed, features.has_zicond) = (!has('c'), is_named("zicond"));
        features.lacks_atomics = !has('a');
        Ok(())
    }

    /// Linux makes a misaligned access work, if slowly on an in-order core. A bare machine may trap.
    pub(super) fn takes_unaligned(self) -> bool {
        self.features.takes_unaligned.unwrap_or(self.is_wide() && self.features.tuning != Some(Tuning::InOrder))
    }

    pub(super) fn feature_macros(self) -> Vec<(&'static str, &'static str)> {
        let all = [
            (!self.features.is_uncompressed, "__riscv_compressed", "1"),
            (!self.features.is_uncompressed, "__riscv_c", "2000000"),
            (!self.features.lacks_atomics, "__riscv_atomic", "1"),
            (!self.features.lacks_atomics, "__riscv_a", "2001000"),
            (self.features.has_zicond, "__riscv_zicond", "1000000"),
        ];
        all.into_iter().filter(|it| it.0).map(|it| (it.1, it.2)).collect()
    }

    /// What the assembler and the linker are told.
    pub(super) fn tool_flags(self) -> Vec<String> {
        let (base, abi) = if self.is_wide() { ("rv64imafd", "lp64d") } else { ("rv32ima", "ilp32") };
        let compressed = if self.features.is_uncompressed { "" } else { "c" };
        let flags = [format!("-march={base}{compressed}"), format!("-mabi={abi}")];
        flags.into_iter().chain(self.features.is_unrelaxed.then(|| "-mno-relax".into())).collect()
    }
}
