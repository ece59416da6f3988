//! A busy Rust program on two threads. It runs for the milliseconds given as its argument.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

#[inline(never)]
fn count_words(seed: u64) -> usize {
    let mut words: Vec<String> = (0..2000u64)
        .map(|i| format!("{:x}", (i + seed).wrapping_mul(0x9e37_79b9) % 700))
        .collect();
    words.sort();
    let mut counts = BTreeMap::new();
    for word in words {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    let argument = std::env::args().nth(1).expect("milliseconds");
    let end = Instant::now() + Duration::from_millis(argument.parse().expect("a number"));
    let work = move || {
        let mut total = 0;
        while Instant::now() < end {
            total += count_words(total as u64);
        }
        total
    };
    let other = std::thread::spawn(work);
    println!("{}", work() + other.join().expect("the thread"));
}
