//! `-mmcu=`, and the other `-m` options of the microcontrollers.

use weir_backends::{AvrPart, Target};

use super::Platform;
use super::msp430::Msp430Part;
use weir_graph::is_listed;

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Avr(AvrPart),
    Msp430(Msp430Part),
}

impl Part {
    /// An error is a message.
    pub(crate) fn named(name: &str) -> Result<Part, String> {
        let name = name.to_ascii_lowercase();
        if name.starts_with("msp430") || name.starts_with("cc430") {
            return Msp430Part::named(&name).map(Part::Msp430);
        }
        AvrPart::all().find(|part| part.name == name).map(Part::Avr).ok_or_else(|| {
            AvrPart::unsupported_core(&name).map_or_else(
                || "unknown part; 'weir targets --parts' lists them".to_owned(),
                |core| format!("this part has {core}; weir compiles for the classic AVR cores alone"),
            )
        })
    }

    /// What a target has without `-mmcu=`.
    pub(crate) fn default_of(target: Target) -> Option<Part> {
        match Platform::of(target) {
            Platform::Hosted | Platform::Riscv32 => None,
            Platform::Avr => Some(Part::Avr(AvrPart::default())),
            Platform::Msp430 => Some(Part::Msp430(Msp430Part::default())),
        }
    }

    pub(crate) fn names(target: Target) -> Vec<String> {
        match Platform::of(target) {
            Platform::Hosted | Platform::Riscv32 => Vec::new(),
            Platform::Avr => AvrPart::all().map(|part| part.name).collect(),
            Platform::Msp430 => Msp430Part::names(),
        }
    }

    pub(crate) fn target(&self) -> Target {
        match self {
            Part::Avr(part) => Target::avr(part.core),
            Part::Msp430(_) => Target::named("msp430").expect("MSP430 is a target"),
        }
    }

    /// Each as a `-D` would give it. `is_gnu` allows those outside the reserved names.
    pub(crate) fn macros(&self, is_gnu: bool) -> Vec<String> {
        match self {
            Part::Avr(part) => part.macros().into_iter().chain(is_gnu.then(|| "AVR=1".to_owned())).collect(),
            Part::Msp430(part) => part.macros(),
        }
    }
}

/// Whether a target takes an `-m` option: one that its back end obeys, or that only tunes, allows what weir does not do, or is for the linker.
pub(crate) fn check_machine_flag(target: Target, flag: &str) -> Result<(), String> {
    if let Some(obeyed) = target.with_flag(flag) {
        return obeyed.map(drop).map_err(|why| format!("'{flag}': {why}"));
    }
    let (accepted, refused): (&str, &[(&str, &str)]) = match Platform::of(target) {
        Platform::Hosted if target.name() == "aarch64" => (
            "-mabi=lp64 -mlittle-endian -mcmodel=small -mno-strict-align -moutline-atomics -mno-outline-atomics \
             -mbranch-protection=none -mno-omit-leaf-frame-pointer -momit-leaf-frame-pointer",
            &[("-mabi=* -mbig-endian", "weir has only the little-endian LP64 ABI here")],
        ),
        Platform::Hosted | Platform::Riscv32 if target.name() != "x86_64" => (
            "-msmall-data-limit=* -msave-restore -mno-save-restore -mexplicit-relocs -mno-explicit-relocs \
             -mbranch-cost=* -mlittle-endian -mdiv -mfdiv -mplt",
            &[],
        ),
        Platform::Hosted | Platform::Riscv32 => (
            "-m64 -mcmodel=small -mred-zone -mno-red-zone -msse -msse2 -mfpmath=sse -mno-avx* -mno-omit-leaf-frame-pointer \
             -momit-leaf-frame-pointer",
            &[(
                "-m16 -m32 -mx32 -mcmodel=* -mabi=* -masm=* -mfpmath=* -mno-sse -mno-sse2 -mno-mmx -mno-80387 -msoft-float \
                 -mgeneral-regs-only -mms-bitfields -mlong-double-* -mregparm=* -mpreferred-stack-boundary=* \
                 -mstackrealign -mindirect-branch* -mfunction-return=* -mfentry -mshstk -mavx512* -maes -mpclmul -msha",
                "weir does not support this option",
            )],
        ),
        Platform::Avr => (
            "-mrelax -mno-relax -mcall-prologues -mno-call-prologues -mstrict-X -mno-strict-X -mbranch-cost=* \
             -maccumulate-args -mno-interrupts -mtiny-stack -mshort-calls -mno-skip-bug -mgas-isr-prologues \
             -mno-gas-isr-prologues -mmain-is-OS_task -mno-main-is-OS_task -mpmem-wrap-around -mdouble=32 \
             -mlong-double=32",
            &[
                ("-mint8", "weir has no 8-bit 'int'"),
                ("-mdouble=* -mlong-double=*", "'double' and 'long double' have 32 bits on AVR, as in avr-libc"),
            ],
        ),
        Platform::Msp430 => (
            "-msmall -mcpu=msp430 -mcpu=430 -mmemory-model=small -mmemory-model=none -mcode-region=lower \
             -mdata-region=lower -mhwmult=* -mmpy=* -mrelax -minrt -mwarn-mcu -mno-warn-mcu",
            &[(
                "-mlarge -mcpu=msp430x* -mcpu=430x* -mmemory-model=* -mcode-region=* -mdata-region=* -ma20 -mc20 \
                 -md20 -msr20",
                "weir does not compile for the 20-bit MSP430X model",
            )],
        ),
    };
    match refused.iter().find(|refused| is_listed(refused.0, flag)) {
        _ if is_listed(accepted, flag) => Ok(()),
        Some((_, why)) => Err(format!("'{flag}': {why}")),
        None => Err(format!("unknown option '{flag}' for {}", target.name())),
    }
}
