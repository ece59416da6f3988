//! Waits for Rust's locks, and idles in every way that makes the same system call. It prints the
//! delay that each waiter measured. With `--cfg linked` it profiles itself, into PROFILE_TO.
use std::sync::{mpsc, Barrier, Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

const HOLD: Duration = Duration::from_millis(100);

macro_rules! waiter {
    ($name:ident, $lock:ty, $method:ident) => {
        #[inline(never)]
        #[no_mangle]
        fn $name(lock: &$lock) {
            let start = Instant::now();
            drop(lock.$method().unwrap());
            println!("{} {}", stringify!($name), start.elapsed().as_nanos());
        }
    };
}

waiter!(waits_mutex, Mutex<()>, lock);
waiter!(waits_to_read, RwLock<()>, read);
waiter!(waits_to_write, RwLock<()>, write);

/// Runs `wait` on a thread, and `release` a while after that has started.
fn stage(wait: impl FnOnce() + Send, release: impl FnOnce(&thread::Thread)) {
    let started = Barrier::new(2);
    thread::scope(|scope| {
        let waiter = scope.spawn(|| {
            started.wait();
            wait()
        });
        started.wait();
        thread::sleep(HOLD);
        release(waiter.thread());
    });
}

fn contend() {
    let (mutex, rwlock) = (Mutex::new(()), RwLock::new(()));
    let guard = mutex.lock();
    stage(|| waits_mutex(&mutex), |_| drop(guard));
    let guard = rwlock.write();
    stage(|| waits_to_read(&rwlock), |_| drop(guard));
    let guard = rwlock.read();
    stage(|| waits_to_write(&rwlock), |_| drop(guard));
}

fn idle() {
    // After two notifications, a Condvar waits on the same value as a Mutex does.
    let (ready, condition) = (Mutex::new(false), Condvar::new());
    condition.notify_one();
    condition.notify_one();
    stage(
        || drop(condition.wait_while(ready.lock().unwrap(), |ready| !*ready)),
        |_| {
            *ready.lock().unwrap() = true;
            condition.notify_one()
        },
    );
    stage(thread::park, |waiter| waiter.unpark());
    let (sender, receiver) = mpsc::channel();
    stage(
        move || receiver.recv().unwrap(),
        |_| sender.send(()).unwrap(),
    );
}

#[cfg(linked)]
fn profiled(work: fn()) {
    use std::ffi::CString;
    use std::os::raw::c_char;

    #[repr(C)]
    struct Options {
        size: usize,
        kinds: u32,
        flags: u32,
    }
    #[link(name = "pyrometer")]
    extern "C" {
        fn pyro_profiler_start(options: &Options, out: &mut usize) -> usize;
        fn pyro_profiler_finish(profiler: usize, path: *const c_char) -> usize;
    }
    const PYRO_LOCK: u32 = 8;

    let size = std::mem::size_of::<Options>();
    let options = Options {
        size,
        kinds: PYRO_LOCK,
        flags: 0,
    };
    let path = CString::new(std::env::var("PROFILE_TO").unwrap()).unwrap();
    let mut profiler = 0;
    assert_eq!(unsafe { pyro_profiler_start(&options, &mut profiler) }, 0);
    work();
    assert_eq!(unsafe { pyro_profiler_finish(profiler, path.as_ptr()) }, 0);
}

#[cfg(not(linked))]
fn profiled(work: fn()) {
    work()
}

fn main() {
    profiled(|| {
        contend();
        idle();
    })
}
