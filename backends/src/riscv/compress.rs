//! The C extension: the two bytes that stand for an instruction of four, if there are such.

/// Gathers bits of a value, from the first listed down, and puts them so that the last lands at the bit `low`.
pub(super) fn scatter(value: u32, bits: &[u32], low: u32) -> u32 {
    bits.iter().fold(0, |gathered, bit| gathered << 1 | value >> bit & 1) << low
}

/// The three bits for one of the eight registers that most forms can name.
pub(super) fn popular(register: u32) -> Option<u32> {
    (8..16).contains(&register).then(|| register - 8)
}

pub(super) fn compress(word: u32) -> Option<u16> {
    let (major, minor, variant) = (word & 0x7f, word >> 12 & 7, word >> 25);
    let [to, first, second] = [7, 15, 20].map(|at| word >> at & 31);
    let immediate = word as i32 >> 20;
    let (bits, is_small) = (immediate as u32, (-32..32).contains(&immediate));
    let with_six =
        |form: u32, register: u32, value: u32| form | register << 7 | scatter(value, &[5], 12) | (value & 31) << 2;
    let short = match (major, minor) {
        (0x13, 0) if to == 0 => return None,
        (0x13, 0) if first == 0 && is_small => with_six(0x4001, to, bits),
        (0x13, 0) if first == 2 && popular(to).is_some() && (4..1024).contains(&immediate) && immediate % 4 == 0 => {
            scatter(bits, &[5, 4, 9, 8, 7, 6, 2, 3], 5) | popular(to)? << 2
        }
        (0x13, 0) if immediate == 0 => 0x8002 | to << 7 | first << 2,
        (0x13, 0) if to == first && is_small => with_six(0x0001, to, bits),
        (0x13, 0) if [to, first] == [2, 2] && (-512..512).contains(&immediate) && immediate % 16 == 0 => {
            0x6101 | scatter(bits, &[9], 12) | scatter(bits, &[4, 6, 8, 7, 5], 2)
        }
        (0x1b, 0) if first == 0 && is_small => with_six(0x4001, to, bits),
        (0x1b, 0) if to == first && is_small => with_six(0x2001, to, bits),
        (0x13, 1) if to == first && immediate != 0 => with_six(0x0002, to, bits),
        (0x13, 5) if to == first && bits & 63 != 0 => with_six(0x8001 | (bits >> 10) << 10, popular(to)?, bits),
        (0x13, 7) if to == first && is_small => with_six(0x8801, popular(to)?, bits),
        (0x37, _) if to != 2 && word >> 12 != 0 && (-32..32).contains(&(word as i32 >> 12)) => {
            with_six(0x6001, to, word >> 12)
        }
        (0x33, 0) if variant == 0 && (first == 0) != (second == 0) => 0x8002 | to << 7 | (first | second) << 2,
        (0x33, 0) if variant == 0 && (to == first || to == second) => 0x9002 | to << 7 | (first ^ second ^ to) << 2,
        (0x33 | 0x3b, _) => {
            let (form, commutes) = match (major, minor, variant) {
                (0x33, 0, 0x20) => (0x8c01, false),
                (0x33, 4, 0) => (0x8c21, true),
                (0x33, 6, 0) => (0x8c41, true),
                (0x33, 7, 0) => (0x8c61, true),
                (0x3b, 0, 0x20) => (0x9c01, false),
                (0x3b, 0, 0) => (0x9c21, true),
                _ => return None,
            };
            (to == first || (commutes && to == second)).then_some(())?;
            form | popular(to)? << 7 | popular(first ^ second ^ to)? << 2
        }
        (0x03, 2 | 3) | (0x07, 3) => access(major == 0x07, minor, first, to, immediate, false)?,
        (0x23, 2 | 3) | (0x27, 3) => access(major == 0x27, minor, first, second, immediate & !31 | to as i32, true)?,
        (0x67, 0) if immediate == 0 && to < 2 => 0x8002 | to << 12 | first << 7,
        (0x73, 0) if immediate == 1 => 0x9002,
        _ => return None,
    };
    Some(short as u16)
}

/// A load or store of 4 or 8 bytes; `log` is 2 or 3.
fn access(is_float: bool, log: u32, base: u32, data: u32, offset: i32, is_store: bool) -> Option<u32> {
    let offset =
        u32::try_from(offset).ok().filter(|it| it % (1 << log) == 0 && it >> log < if base == 2 { 64 } else { 32 })?;
    let form = (if is_float { 1 } else { log } | u32::from(is_store) << 2) << 13;
    // The offset's low five or six bits come first, and those above them fill the places of its zeros.
    let low = |bits: u32| offset & ((1 << bits) - 1) | offset >> 6;
    Some(match (base, is_store) {
        (2, false) => form | 2 | data << 7 | scatter(offset, &[5], 12) | low(5) << 2,
        (2, true) => form | 2 | data << 2 | low(6) << 7,
        _ => {
            let rest = scatter(offset, if log == 2 { &[2, 6] } else { &[7, 6] }, 5);
            form | scatter(offset, &[5, 4, 3], 10) | rest | popular(base)? << 7 | popular(data)? << 2
        }
    })
}
