//! The shop's work, which is the same under every version of the SDK.

use std::hint::black_box;
use std::time::{Duration, Instant};

fn cpu_time() -> Duration {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` is valid for writing.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

fn spin(budget: Duration) {
    let start = cpu_time();
    while cpu_time() - start < budget {
        let mut turns = 0;
        while turns < 1_000_000 {
            turns = black_box(turns + 1);
        }
    }
}

#[inline(never)]
fn checkout(budget: Duration) {
    spin(budget);
}

#[inline(never)]
fn browse(budget: Duration) {
    spin(budget / 3);
}

/// Returns the server's address and the CPU time that `checkout` is to use.
pub fn arguments() -> (String, Duration) {
    let args: Vec<String> = std::env::args().collect();
    let millis = args[2].parse().expect("a number of milliseconds");
    (args[1].clone(), Duration::from_millis(millis))
}

/// Serves each route under its tag, and prints the time that it took.
pub fn serve<E>(
    budget: Duration,
    add_tag: impl Fn(String, String) -> Result<(), E>,
    remove_tag: impl Fn(String, String) -> Result<(), E>,
) -> Result<(), E> {
    let handlers = [checkout, browse];
    for (route, handler) in ["checkout", "browse"].into_iter().zip(handlers) {
        add_tag("route".into(), route.into())?;
        let (cpu, wall) = (cpu_time(), Instant::now());
        handler(budget);
        let (cpu, wall) = (cpu_time() - cpu, wall.elapsed());
        println!("spent {route} {} {}", cpu.as_nanos(), wall.as_nanos());
        remove_tag("route".into(), route.into())?;
    }
    Ok(())
}
