//! Random expressions on integers of every width, run on the narrow machines and checked against values worked out here.
//!
//! They lean to what instruction selection treats apart: constants with few bits, narrow values in wide types, results
//! of which only some bits are read, and choices between related values. `WEIR_SEEDS=FIRST..LAST` tries other seeds.

use std::fmt::Write;

use fastrand::Rng;

use crate::harness::{WEIR, attempt};

const FUNCTIONS: usize = 36;
const SAMPLES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
struct Type {
    bits: u32,
    signed: bool,
}

impl Type {
    fn random(random: &mut Rng) -> Type {
        Type { bits: [8, 8, 16, 16, 16, 32, 32, 64][random.usize(..8)], signed: random.bool() }
    }

    fn name(self) -> String {
        format!("{}int{}_t", if self.signed { "" } else { "u" }, self.bits)
    }

    fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits;
        if self.signed { value << spare >> spare } else { ((value << spare) as u128 >> spare) as i128 }
    }

    fn literal(self, value: i128) -> String {
        format!("({}){:#x}ull", self.name(), value as u64)
    }

    fn number(self, random: &mut Rng) -> i128 {
        let bit = 1i128 << random.u32(..self.bits);
        self.wrap(match random.u8(..8) {
            0 => random.i128(-3..12),
            1 => bit,
            2 => bit - 1,
            3 => -bit,
            4 => !bit,
            5 => i128::from(random.u8(..)) << (8 * random.u32(..self.bits / 8)),
            6 => random.i128(..) & (bit - 1),
            _ => random.i128(..),
        })
    }
}

/// An expression, with its value for each sample of the parameters.
#[derive(Clone)]
struct Expression {
    text: String,
    values: [i128; SAMPLES],
}

impl Expression {
    fn new(ty: Type, text: String, value: impl Fn(usize) -> i128) -> Expression {
        Expression { text: format!("({})({text})", ty.name()), values: std::array::from_fn(|it| ty.wrap(value(it))) }
    }

    fn constant(ty: Type, value: i128) -> Expression {
        Expression::new(ty, ty.literal(value), |_| value)
    }

    fn binary(ty: Type, left: &Expression, operator: &str, right: &Expression) -> Expression {
        Expression::new(ty, format!("{} {operator} {}", left.text, right.text), |sample| {
            let (a, b) = (left.values[sample], right.values[sample]);
            match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a.wrapping_mul(b),
                "/" => a / b,
                "%" => a % b,
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "<<" => a << b,
                ">>" => a >> b,
                "<" => (a < b).into(),
                "<=" => (a <= b).into(),
                ">" => (a > b).into(),
                ">=" => (a >= b).into(),
                "==" => (a == b).into(),
                _ => (a != b).into(),
            }
        })
    }
}

struct Generator {
    random: Rng,
    parameters: Vec<Expression>,
    /// Whether every choice is an ordered select, and so nothing may need a loop or trap.
    is_ordered: bool,
}

impl Generator {
    fn pick<'a>(&mut self, operators: &'a str) -> &'a str {
        self.random.choice(operators.split(' ').collect::<Vec<_>>()).unwrap()
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Expression {
        if self.random.bool() {
            Expression::constant(ty, ty.number(&mut self.random))
        } else {
            self.expression(ty, depth)
        }
    }

    fn condition(&mut self, depth: u32) -> Expression {
        let ty = Type::random(&mut self.random);
        let (left, zero) = (self.expression(ty, depth), Expression::constant(ty, 0));
        let (left, right) = match self.random.u8(..4) {
            0 => (Expression::binary(ty, &left, "&", &Expression::constant(ty, 1 << self.random.u32(..ty.bits))), zero),
            1 => (left, zero),
            _ => (left, self.operand(ty, depth)),
        };
        Expression::binary(ty, &left, self.pick("< <= > >= == !="), &right)
    }

    fn choice(&mut self, ty: Type, depth: u32) -> Expression {
        let (condition, base) = (self.condition(depth), self.operand(ty, depth));
        let bit = 1 << self.random.u32(..ty.bits);
        let changed = |it: &mut Self| Expression::binary(ty, &base, it.pick("+ + - ^ |"), &it.operand(ty, 0));
        let mut arms = match self.random.u8(..6) {
            0 => [changed(self), base.clone()],
            1 => [changed(self), changed(self)],
            2 => [Expression::binary(ty, &Expression::constant(ty, 0), "-", &base), base.clone()],
            3 => [("|", bit), ("&", !bit)]
                .map(|(op, mask)| Expression::binary(ty, &base, op, &Expression::constant(ty, mask))),
            4 => [Expression::constant(ty, self.random.i128(-1..2)), base.clone()],
            _ => [self.operand(ty, depth), base.clone()],
        };
        self.random.shuffle(&mut arms);
        let order = if self.is_ordered { "__builtin_always_select" } else { "" };
        let text = format!("{order}({}) ? {} : {}", condition.text, arms[0].text, arms[1].text);
        Expression::new(ty, text, |sample| arms[usize::from(condition.values[sample] == 0)].values[sample])
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Expression {
        let convert = |from: Expression| Expression::new(ty, from.text.clone(), |sample| from.values[sample]);
        let Some(depth) = depth.checked_sub(1) else {
            return convert(self.random.choice(&self.parameters).unwrap().clone());
        };
        let (left, count) = (self.expression(ty, depth), self.random.u32(1..ty.bits));
        let constant = |value: u32| Expression::constant(ty, value.into());
        match self.random.u8(..16) {
            0..4 => Expression::binary(ty, &left, self.pick("+ - & | ^"), &self.operand(ty, depth)),
            4 if self.random.bool() => {
                let mask = Expression::constant(ty, (1 << self.random.u32(1..ty.bits)) - 1);
                let factor = constant(self.random.u32(3..128) >> self.random.u32(..4) | 1);
                Expression::binary(ty, &Expression::binary(ty, &left, "&", &mask), "*", &factor)
            }
            4 => Expression::binary(ty, &self.operand(ty, depth), self.pick("- *"), &left),
            5..8 => Expression::binary(ty, &left, self.pick("<< >>"), &constant(count)),
            8..=10 if self.is_ordered => convert(self.condition(depth)),
            8 => {
                let count = Expression::binary(ty, &self.expression(ty, 0), "&", &constant(ty.bits - 1));
                Expression::binary(ty, &left, self.pick("<< >>"), &count)
            }
            9 if !ty.signed => {
                let parts = [("<<", count), (">>", ty.bits - count)]
                    .map(|it| Expression::binary(ty, &left, it.0, &constant(it.1)));
                Expression::binary(ty, &parts[0], "|", &parts[1])
            }
            9 | 10 => {
                let divisor = self.operand(ty, depth);
                let is_defined = divisor.values.iter().all(|it| !matches!(it, 0 | -1));
                if is_defined { Expression::binary(ty, &left, self.pick("/ %"), &divisor) } else { left }
            }
            11 => convert(self.condition(depth)),
            12 | 13 => self.choice(ty, depth),
            _ => {
                let other = Type::random(&mut self.random);
                convert(self.expression(other, depth + 1))
            }
        }
    }
}

/// A program that returns the number of the first function that is wrong, or 0.
pub fn program(seed: u64, is_ordered: bool) -> String {
    let (mut random, mut text, mut checks) =
        (Rng::with_seed(seed), String::from("#include <stdint.h>\n"), String::new());
    for number in 1..=FUNCTIONS {
        let types = [(); 3].map(|()| Type::random(&mut random));
        let parameter = |(ty, name): (Type, &str)| Expression {
            text: name.into(),
            values: [(); SAMPLES].map(|()| ty.number(&mut random)),
        };
        let parameters: Vec<Expression> = types.into_iter().zip(["a", "b"]).map(parameter).collect();
        let mut generator = Generator { random: random.fork(), parameters: parameters.clone(), is_ordered };
        let depth = random.u32(1..5);
        let result =
            if is_ordered { generator.choice(types[2], depth / 2) } else { generator.expression(types[2], depth) };
        let [a, b, r] = types.map(Type::name);
        _ = writeln!(text, "__attribute__((noinline)) {r} f{number}({a} a, {b} b) {{ return {}; }}", result.text);
        let row = |sample: usize| {
            let values = [&parameters[0], &parameters[1], &result].map(|it| it.values[sample]);
            format!("{{{}}}", [0, 1, 2].map(|index| types[index].literal(values[index])).join(", "))
        };
        let rows = (0..SAMPLES).map(row).collect::<Vec<_>>().join(", ");
        _ = writeln!(text, "struct {{ {a} a; {b} b; {r} r; }} t{number}[] = {{{rows}}};");
        let call = format!("f{number}(t{number}[i].a, t{number}[i].b)");
        _ = writeln!(checks, "if ({call} != t{number}[i].r) return {number};");
    }
    format!("{text}int main(void) {{ for (int i = 0; i < {SAMPLES}; i++) {{\n{checks}}} }}\n")
}

pub fn seeds() -> std::ops::Range<u64> {
    crate::harness::seeds(0..6)
}

fn check_seeds(machine: &str) {
    for seed in seeds() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("p.c"), program(seed, false)).unwrap();
        let flags = ["-Os", "-O2", "-O2 -fchoose=select", "-Os", "-O2", "-O0"][seed as usize % 6];
        let output = attempt(folder.path(), WEIR, &format!("run {machine} {flags} -fwrapv -fverify p.c"), &[]);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "seed {seed}, {flags}, in {:?}: {}\n{errors}", folder.keep(), output.status);
    }
}

#[test]
fn are_right_under_qemu() {
    ["--target=aarch64", "--target=riscv64", "-march=rv32imac_zicond"].into_iter().for_each(check_seeds);
}

#[test]
fn are_right_on_avr() {
    check_seeds("--target=avr");
}

#[test]
fn are_right_on_avr_without_a_multiplier() {
    check_seeds("-mmcu=atmega103");
}

#[test]
fn are_right_on_msp430() {
    check_seeds("--target=msp430");
}
