//! A library without `std`, whose checks must all reach its own panic handler or fall away.
#![no_std]

use core::fmt::Write;

extern "C" {
    fn panicked(line: u32) -> !;
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    unsafe { panicked(info.location().map_or(0, |place| place.line())) }
}

#[no_mangle]
pub extern "C" fn weighted_sum(values: &[u32; 6], count: usize) -> u32 {
    values[..count].iter().zip(1..).map(|(value, weight)| value * weight).sum()
}

#[no_mangle]
pub extern "C" fn product(left: i64, right: i64) -> i64 {
    left * right
}

#[repr(C)]
pub struct Point {
    x: f32,
    y: f32,
    tag: u8,
}

#[no_mangle]
pub extern "C" fn mirrored(point: Point, flip: bool) -> Point {
    Point { x: point.y, y: if flip { -point.x } else { point.x }, tag: point.tag.saturating_add(point.x as u8) }
}

#[no_mangle]
pub extern "C" fn high_product(left: u64, right: u64) -> u64 {
    ((u128::from(left) * u128::from(right)) >> 64) as u64 + u64::from(left.rotate_left(7).leading_zeros())
}

struct Buffer<'a>(&'a mut [u8; 32], usize);

impl Write for Buffer<'_> {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.0.get_mut(self.1..self.1 + text.len()).ok_or(core::fmt::Error)?.copy_from_slice(text.as_bytes());
        self.1 += text.len();
        Ok(())
    }
}

#[no_mangle]
pub extern "C" fn describe(out: &mut [u8; 32], values: &mut [i16; 5]) -> usize {
    values.sort_unstable();
    let mut buffer = Buffer(out, 0);
    write!(buffer, "{:?}", values).map_or(0, |()| buffer.1)
}

#[no_mangle]
pub extern "C" fn spin() {
    loop {}
}
