//! hotspot SECONDS: most time goes to one line of an inlined function.
use std::time::{Duration, Instant};

fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(always)]
fn mix(seed: u64) -> u64 {
    (0..200_000).fold(seed, |x, i| (x ^ i).wrapping_mul(6364136223846793005)) // @hot
}

#[inline(never)]
fn work_done(result: u64) {
    black_box(result);
}

fn main() {
    let length = Duration::from_secs_f64(std::env::args().nth(1).unwrap().parse().unwrap());
    let start = Instant::now();
    while start.elapsed() < length {
        work_done(mix(black_box(1)));
    }
}
