//! Works 32 frames deep, half in libc, and measures what a profiler that is running takes.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

pub const HZ: u16 = 1000;
const SECONDS: f64 = 3.;

static HANDLER: AtomicUsize = AtomicUsize::new(0);
static SIGNALS: AtomicU64 = AtomicU64::new(0);
static IN_HANDLER_NS: AtomicU64 = AtomicU64::new(0);

type Handler = extern "C" fn(i32, usize, usize);

extern "C" fn timed(signal: i32, info: usize, context: usize) {
    let started = Instant::now();
    unsafe { std::mem::transmute::<usize, Handler>(HANDLER.load(Relaxed))(signal, info, context) };
    IN_HANDLER_NS.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
    SIGNALS.fetch_add(1, Relaxed);
}

/// By the system call, which no profiler's hook sees. The handler is its struct's first word.
fn time_the_handler() {
    for signal in [libc::SIGPROF, libc::SIGURG] {
        let mut action = [0_usize; 4];
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, 0, &mut action, 8) };
        if action[0] > libc::SIG_IGN {
            HANDLER.store(
                std::mem::replace(&mut action[0], timed as Handler as usize),
                Relaxed,
            );
            unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &action, 0, 8) };
        }
    }
}

fn cpu_seconds() -> f64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 + now.tv_nsec as f64 / 1e9
}

#[inline(never)]
fn in_libc(bytes: &[u8]) {
    black_box(unsafe { libc::memchr(bytes.as_ptr().cast(), 1, bytes.len()) });
}

#[inline(never)]
fn in_rust(rounds: u64) {
    (0..rounds).for_each(|round| _ = black_box(round));
}

/// Returns the seconds that it spent in libc.
#[inline(never)]
fn descend(depth: u32) -> f64 {
    if depth > 0 {
        return black_box(descend(depth - 1));
    }
    let (bytes, end, mut libc_seconds) = (vec![0; 1 << 22], cpu_seconds() + SECONDS, 0.);
    while cpu_seconds() < end {
        let before = cpu_seconds();
        (0..8).for_each(|_| in_libc(black_box(&bytes)));
        libc_seconds += cpu_seconds() - before;
        in_rust(black_box(1_000_000));
    }
    libc_seconds
}

fn peak_kb() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

/// Prints the microseconds of a signal, the MB added, the CPU seconds, and those in libc.
pub fn measure<T>(start: impl FnOnce() -> T, finish: impl FnOnce(T)) {
    let bare_kb = peak_kb();
    let profiler = start();
    time_the_handler();
    let before = cpu_seconds();
    let libc_seconds = descend(black_box(26));
    let used = cpu_seconds() - before;
    let handler_us = IN_HANDLER_NS.load(Relaxed) as f64 / 1e3 / SIGNALS.load(Relaxed) as f64;
    finish(profiler);
    println!(
        "{handler_us} {} {used} {libc_seconds}",
        (peak_kb() - bare_kb) / 1e3
    );
}
