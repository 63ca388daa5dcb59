//! `ctype.h` in the C locale, as functions and as the tables that the macros of glibc and picolibc read.

use super::{Answer, Call, Run, Value};

type Class = (&'static str, u16, fn(&u8) -> bool);

/// Each class with its bit in glibc's table.
const CLASSES: [Class; 12] = [
    ("isupper", 0x100, u8::is_ascii_uppercase),
    ("islower", 0x200, u8::is_ascii_lowercase),
    ("isalpha", 0x400, u8::is_ascii_alphabetic),
    ("isdigit", 0x800, u8::is_ascii_digit),
    ("isxdigit", 0x1000, u8::is_ascii_hexdigit),
    ("isspace", 0x2000, |&byte| is_space(byte)),
    ("isprint", 0x4000, |byte| (b' '..=b'~').contains(byte)),
    ("isgraph", 0x8000, u8::is_ascii_graphic),
    ("isblank", 1, |byte| b" \t".contains(byte)),
    ("iscntrl", 2, u8::is_ascii_control),
    ("ispunct", 4, u8::is_ascii_punctuation),
    ("isalnum", 8, u8::is_ascii_alphanumeric),
];

pub(super) fn is_space(byte: u8) -> bool {
    byte == b' ' || (9..=13).contains(&byte)
}

fn classes(character: i128) -> u16 {
    let byte = u8::try_from(character).ok();
    CLASSES.iter().filter(|class| byte.as_ref().is_some_and(class.2)).map(|class| class.1).sum()
}

/// picolibc's `_ctype_`, from -1 to 255. Its `X` is for the letters among the hexadecimal digits, and its `B` for the space.
pub(super) fn picolibc_table() -> Vec<u8> {
    let entry = |character: i128| {
        let has = |name: &str| CLASSES.iter().any(|class| class.0 == name && classes(character) & class.1 != 0);
        let plain = ["isupper", "islower", "isdigit", "isspace", "ispunct", "iscntrl"].map(has);
        let bits = plain.into_iter().chain([has("isxdigit") && !has("isdigit"), character == 32]);
        bits.rfold(0, |all, bit| all << 1 | u8::from(bit))
    };
    (-1..256).map(entry).collect()
}

fn recased(character: i128, change: fn(&u8) -> u8) -> i128 {
    u8::try_from(character).map_or(character, |byte| change(&byte).into())
}

impl Call<'_, '_> {
    pub(super) fn ctype_h(&mut self, name: &str) -> Answer {
        Ok(Some(match name {
            "tolower" => Value::signed(recased(self.int()?, u8::to_ascii_lowercase)),
            "toupper" => Value::signed(recased(self.int()?, u8::to_ascii_uppercase)),
            "isascii" => Value::new((0..128).contains(&self.int()?)),
            "__ctype_b_loc" => self.table("classes", 2, |it| classes(it).into())?,
            "__ctype_tolower_loc" => self.table("lower", 4, |it| recased(it, u8::to_ascii_lowercase))?,
            "__ctype_toupper_loc" => self.table("upper", 4, |it| recased(it, u8::to_ascii_uppercase))?,
            _ => match CLASSES.iter().find(|class| class.0 == name) {
                Some(class) => Value::new(classes(self.int()?) & class.1),
                None => return Ok(None),
            },
        }))
    }

    /// The address of a pointer to the entry for 0, in a table from -128 to 255.
    fn table(&mut self, name: &'static str, entry_bytes: usize, entry: fn(i128) -> i128) -> Run<Value> {
        if let Some(&holder) = self.machine.library.made.get(name) {
            return Ok(holder);
        }
        let entries = || (-128..256).flat_map(|it| entry(it).to_le_bytes().into_iter().take(entry_bytes)).collect();
        let (table, pointer) = (self.constant(name, entries)?, self.machine.layout.pointer());
        let holder = self.machine.memory.allocate(super::Kind::Static(""), pointer.bytes(), pointer.bytes())?;
        self.machine.memory.store(holder, pointer, table.plus(128 * entry_bytes as u64))?;
        self.machine.library.made.insert(name, holder);
        Ok(holder)
    }
}
