//! The parts that `-mmcu=` names, from the table in `parts.txt`, and the macros that avr-gcc predefines for each.

use std::ops::Range;

use super::Core;

const FAMILIES: [u8; 9] = [2, 25, 3, 31, 35, 4, 5, 51, 6];

/// Parts with another instruction set, and what to call it. A final `*` stands for any ending.
const REFUSED: [(&str, &str); 4] = [
    ("atxmega* avrxmega*", "the XMEGA core"),
    (
        "attiny202 attiny204 attiny212 attiny214 attiny402 attiny404 attiny406 attiny412 attiny414 attiny416 attiny417 \
         attiny80* attiny814 attiny816 attiny817 attiny160* attiny161* attiny321* atmega80* atmega160* atmega320* \
         atmega480* avr16* avr32* avr64* avr128*",
        "the XMEGA core",
    ),
    (
        "attiny4 attiny5 attiny9 attiny10 attiny102 attiny104 attiny20 attiny40 avrtiny",
        "the reduced core of 16 registers",
    ),
    ("at90s1200 attiny11 attiny12 attiny15 attiny28 avr1", "the avr1 core, which has no RAM"),
];

/// One AVR part, or a whole family such as `avr5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AvrPart {
    /// As `-mmcu=` spells it.
    pub name: String,
    pub core: Core,
    /// `None` for a family.
    pub memory: Option<AvrMemory>,
    /// As its macro spells it.
    spelling: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AvrMemory {
    pub flash_bytes: u32,
    pub ram: Range<u32>,
    /// Whether more RAM can be attached.
    pub has_external_bus: bool,
}

impl Default for AvrPart {
    fn default() -> AvrPart {
        let table = include_str!("parts.txt");
        let row = table.find("ATmega1284P ").and_then(|start| table[start..].lines().next());
        row.and_then(AvrPart::from_row).expect("the table has the default part")
    }
}

impl AvrPart {
    /// The parts, and then the families.
    pub fn all() -> impl Iterator<Item = AvrPart> {
        let rows = include_str!("parts.txt").lines().filter(|line| !line.starts_with('#'));
        let families = FAMILIES.into_iter().map(|family| AvrPart {
            name: format!("avr{family}"),
            core: Core { family, has_short_stack: false, has_skip_fault: matches!(family, 2 | 31) },
            memory: None,
            spelling: None,
        });
        rows.map(|row| AvrPart::from_row(row).expect("each row of the table is whole")).chain(families)
    }

    fn from_row(row: &'static str) -> Option<AvrPart> {
        let words: Vec<&str> = row.split_whitespace().collect();
        let [spelling, family, flash, start, size, ref features @ ..] = words[..] else { return None };
        let start = u32::from_str_radix(start.strip_prefix("0x")?, 16).ok()?;
        Some(AvrPart {
            name: spelling.to_lowercase(),
            core: Core {
                family: family.strip_prefix("avr")?.parse().ok()?,
                has_short_stack: features.contains(&"short-stack"),
                has_skip_fault: features.contains(&"skip-fault"),
            },
            memory: Some(AvrMemory {
                flash_bytes: 1024 * flash.parse::<u32>().ok()?,
                ram: start..start + size.parse::<u32>().ok()?,
                has_external_bus: features.contains(&"external-ram"),
            }),
            spelling: Some(spelling),
        })
    }

    /// For an AVR part that weir does not compile for: what core it has.
    pub fn unsupported_core(name: &str) -> Option<&'static str> {
        REFUSED.iter().find(|refused| weir_graph::is_listed(refused.0, name)).map(|refused| refused.1)
    }

    /// The macros that differ between parts, each as a `-D` would give it.
    pub fn macros(&self) -> Vec<String> {
        let core @ Core { family, has_short_stack, has_skip_fault } = self.core;
        let has_extended_flash = matches!(family, 31 | 51 | 6);
        let features = [
            ("MEGA", core.has_long_jumps()),
            ("ENHANCED", core.has_multiply()),
            ("HAVE_JMP_CALL", core.has_long_jumps()),
            ("HAVE_MUL", core.has_multiply()),
            ("HAVE_MOVW", core.is_enhanced()),
            ("HAVE_LPMX", core.is_enhanced()),
            ("HAVE_RAMPZ", has_extended_flash),
            ("HAVE_ELPM", has_extended_flash),
            ("HAVE_ELPMX", has_extended_flash && core.is_enhanced()),
            ("HAVE_EIJMP_EICALL", core.counter_bytes() == 3),
            ("2_BYTE_PC", core.counter_bytes() == 2),
            ("3_BYTE_PC", core.counter_bytes() == 3),
            ("SP8", has_short_stack),
            ("HAVE_8BIT_SP", has_short_stack),
            ("HAVE_16BIT_SP", !has_short_stack),
            ("HAVE_SPH", !has_short_stack),
            ("ERRATA_SKIP", has_skip_fault),
            ("ERRATA_SKIP_JMP_CALL", has_skip_fault && core.has_long_jumps()),
        ];
        let names = features.into_iter().filter(|it| it.1).map(|it| it.0).chain(self.spelling);
        let mut macros: Vec<String> = names.map(|name| format!("__AVR_{name}__=1")).collect();
        macros.extend([format!("__AVR_ARCH__={family}"), "__AVR_SFR_OFFSET__=0x20".to_owned()]);
        macros.extend(self.spelling.map(|_| format!("__AVR_DEVICE_NAME__={}", self.name)));
        macros
    }
}
