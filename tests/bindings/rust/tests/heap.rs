use std::alloc::System;
use std::hint::black_box;

use pyrometer::{Allocator, Kind, Options, Profiler};
use user::{assert_near, total};

#[global_allocator]
static HEAP: Allocator = Allocator(System);

fn keep() -> Vec<Vec<u8>> {
    (0..5000).map(|_| vec![0; 10_000]).collect()
}

fn churn() {
    for _ in 0..10_000 {
        let mut grown = black_box(Vec::<u8>::with_capacity(1000));
        grown.reserve_exact(9000);
    }
}

#[test]
fn what_is_allocated_counts_once_and_what_is_freed_is_not_in_use() {
    let profiler = Profiler::start(Options::from(Kind::Heap).heap_interval(16_384)).unwrap();
    let _kept = keep();
    churn();
    let profile = profiler.report().unwrap();
    assert_near(total(&profile, "inuse_space", "heap::keep"), 50e6, 0.1);
    assert_near(total(&profile, "alloc_space", "heap::churn"), 100e6, 0.1);
    assert_eq!(total(&profile, "inuse_space", "heap::churn"), 0.);
}
