//! What the tests share.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyrometer::{Profile, Sample};

pub fn cpu_time() -> Duration {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

pub fn burn(ms: u64) {
    let end = cpu_time() + Duration::from_millis(ms);
    while cpu_time() < end {
        std::hint::black_box((0..2000).sum::<u64>());
    }
}

/// A profiler sees every thread, so tests take turns.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn through(profile: &Profile, name: &str) -> Vec<Sample> {
    let mut samples = profile.samples().unwrap();
    samples.retain(|sample| {
        sample
            .frames
            .iter()
            .any(|frame| frame.name.starts_with(name))
    });
    samples
}

pub fn total(profile: &Profile, sample_type: &str, name: &str) -> f64 {
    let column = profile
        .types()
        .iter()
        .position(|own| own == sample_type)
        .unwrap();
    through(profile, name)
        .iter()
        .map(|sample| sample.values[column] as f64)
        .sum()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, part: f64) {
    assert!(
        (found - expected).abs() <= part * expected,
        "{found} is not near {expected}"
    );
}
