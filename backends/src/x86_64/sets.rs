//! The sets of instructions beyond the baseline, and the options that name them.
//!
//! None of them has a predefined macro: code that sees one goes on to include intrinsics, which weir does not have.

#[derive(Clone, Copy)]
pub(super) enum Set {
    /// With SSSE3 and SSE4.1.
    Sse42,
    Popcnt,
    Avx2,
    Lzcnt,
    Bmi,
    Bmi2,
}

const SSE42: u8 = 1 << Set::Sse42 as u8;
const POPCNT: u8 = 1 << Set::Popcnt as u8;
const AVX2: u8 = 1 << Set::Avx2 as u8;
const LZCNT: u8 = 1 << Set::Lzcnt as u8;
const BMI: u8 = 1 << Set::Bmi as u8;
const BMI2: u8 = 1 << Set::Bmi2 as u8;
const LEVEL_2: u8 = SSE42 | POPCNT;
const LEVEL_3: u8 = LEVEL_2 | AVX2 | LZCNT | BMI | BMI2;

const PROCESSORS: [(u8, &str); 3] = [
    (
        0,
        "x86-64 nocona core2 bonnell atom slm knl knm k8 k8-sse3 opteron opteron-sse3 athlon64 athlon64-sse3 athlon-fx \
         amdfam10 barcelona btver1 eden-x2 eden-x4 nano nano-1000 nano-2000 nano-3000 nano-x2 nano-x4",
    ),
    (
        LEVEL_2,
        "x86-64-v2 nehalem corei7 westmere sandybridge corei7-avx ivybridge core-avx-i silvermont goldmont \
         goldmont-plus tremont bdver1 bdver2 bdver3 btver2",
    ),
    (
        LEVEL_3,
        "x86-64-v3 x86-64-v4 haswell core-avx2 broadwell skylake skylake-avx512 cannonlake cascadelake cooperlake \
         icelake-client icelake-server tigerlake rocketlake alderlake raptorlake meteorlake sapphirerapids \
         emeraldrapids graniterapids bdver4 znver1 znver2 znver3 znver4 znver5",
    ),
];

/// What `-mNAME` grants, and what `-mno-NAME` denies.
const OPTIONS: [(&str, u8, u8); 12] = [
    ("sse3", 0, SSE42 | AVX2),
    ("ssse3", 0, SSE42 | AVX2),
    ("sse4.1", 0, SSE42 | AVX2),
    ("sse4.2", LEVEL_2, SSE42 | AVX2),
    ("sse4", LEVEL_2, SSE42 | AVX2),
    ("avx", LEVEL_2, AVX2),
    ("avx2", LEVEL_2 | AVX2, AVX2),
    ("fma", LEVEL_2, 0),
    ("popcnt", POPCNT, POPCNT),
    ("lzcnt", LZCNT, LZCNT),
    ("bmi", BMI, BMI),
    ("bmi2", BMI2, BMI2),
];

/// Each as bits. What an option says of one set holds whatever the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Sets {
    of_processor: u8,
    granted: u8,
    denied: u8,
}

impl Sets {
    pub(crate) const BASELINE: Sets = Sets { of_processor: 0, granted: 0, denied: 0 };

    pub(super) fn has(self, set: Set) -> bool {
        ((self.of_processor | self.granted) & !self.denied) >> set as u8 & 1 == 1
    }

    /// Gives `None` for an option that is about something else.
    pub(super) fn obey(&mut self, flag: &str) -> Option<Result<(), String>> {
        let processor = |name: &str| PROCESSORS.iter().find(|it| weir_graph::is_listed(it.1, name));
        let unknown = || Some(Err("unknown processor; try native, x86-64, x86-64-v2 or x86-64-v3".to_owned()));
        if let Some(name) = flag.strip_prefix("-mtune=") {
            let is_known = matches!(name, "native" | "generic" | "intel") || processor(name).is_some();
            return if is_known { Some(Ok(())) } else { unknown() };
        }
        let option = |name: &str| OPTIONS.iter().find(|it| it.0 == name);
        match (flag.strip_prefix("-march="), flag.strip_prefix("-mno-")) {
            (Some("native"), _) => self.of_processor = of_host(),
            (Some(name), _) => {
                let Some(known) = processor(name) else { return unknown() };
                self.of_processor = known.0;
            }
            (_, Some(name)) => self.denied |= option(name)?.2,
            _ => {
                let granted = option(flag.strip_prefix("-m")?)?.1;
                (self.granted, self.denied) = (self.granted | granted, self.denied & !granted);
            }
        }
        Some(Ok(()))
    }
}

#[cfg(target_arch = "x86_64")]
fn of_host() -> u8 {
    let sets = [
        (is_x86_feature_detected!("sse4.2"), SSE42),
        (is_x86_feature_detected!("popcnt"), POPCNT),
        (is_x86_feature_detected!("avx2"), AVX2),
        (is_x86_feature_detected!("lzcnt"), LZCNT),
        (is_x86_feature_detected!("bmi1"), BMI),
        (is_x86_feature_detected!("bmi2"), BMI2),
    ];
    sets.iter().filter(|it| it.0).map(|it| it.1).sum()
}

#[cfg(not(target_arch = "x86_64"))]
fn of_host() -> u8 {
    0
}
