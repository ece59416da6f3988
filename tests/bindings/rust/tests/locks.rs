use std::future::Future;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pyrometer::sync::{Mutex, MutexGuard, RwLock, Semaphore};
use pyrometer::{Kind, Profiler};
use user::{alone, assert_near, total};

const HOLD: Duration = Duration::from_millis(300);

fn run<F: Future>(future: F) -> F::Output {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
        .block_on(future)
}

fn timed_waiter<G>(take: impl FnOnce() -> G) -> f64 {
    let started = Instant::now();
    take();
    started.elapsed().as_nanos() as f64
}

fn assert_thread_waits<G, H>(held: G, take: impl FnOnce() -> H + Send) {
    let profiler = Profiler::start(Kind::Lock).unwrap();
    let waited = std::thread::scope(|scope| {
        let waiter = scope.spawn(|| timed_waiter(take));
        std::thread::sleep(HOLD);
        drop(held);
        waiter.join().unwrap()
    });
    assert_near(
        total(&profiler.report().unwrap(), "delay", "locks::timed_waiter"),
        waited,
        0.1,
    );
}

#[test]
fn the_locks_of_std_and_parking_lot_need_no_change() {
    let _turn = alone();
    let (mutex, rwlock) = (std::sync::Mutex::new(0), std::sync::RwLock::new(0));
    assert_thread_waits(mutex.lock(), || mutex.lock().is_ok());
    assert_thread_waits(rwlock.read(), || rwlock.write().is_ok());
    let (mutex, rwlock) = (parking_lot::Mutex::new(0), parking_lot::RwLock::new(0));
    assert_thread_waits(mutex.lock(), || mutex.lock());
    assert_thread_waits(rwlock.write(), || rwlock.read());
    let ours = Mutex::new(0);
    assert_thread_waits(ours.try_lock(), || ours.blocking_lock());
}

async fn holder<G>(take: impl Future<Output = G>) {
    let _held = take.await;
    tokio::time::sleep(HOLD).await;
}

async fn waiter<G>(take: impl Future<Output = G>) -> f64 {
    let started = Instant::now();
    take.await;
    started.elapsed().as_nanos() as f64
}

fn assert_tasks_wait<G, H>(
    hold: impl Future<Output = G>,
    [one, other]: [impl Future<Output = H>; 2],
) {
    let profiler = Profiler::start(Kind::Lock).unwrap();
    let ((), first, second) =
        run(async { tokio::join!(biased; holder(hold), waiter(one), waiter(other)) });
    let profile = profiler.report().unwrap();
    assert_near(
        total(&profile, "delay", "locks::waiter"),
        first + second,
        0.1,
    );
    assert_near(
        total(&profile, "holder_delay", "locks::holder"),
        first + second,
        0.1,
    );
}

#[test]
fn each_of_tokios_locks_tells_its_waiters_and_its_holder() {
    let _turn = alone();
    let mutex = Arc::new(Mutex::new(0));
    assert_tasks_wait(mutex.clone().lock_owned(), [mutex.lock(), mutex.lock()]);
    let rwlock = Arc::new(RwLock::new(0));
    assert_tasks_wait(rwlock.write(), [rwlock.read(), rwlock.read()]);
    assert_tasks_wait(
        rwlock.clone().read_owned(),
        [rwlock.write(), rwlock.write()],
    );
    let permits = Arc::new(Semaphore::new(2));
    assert_tasks_wait(
        permits.clone().acquire_many_owned(2),
        [permits.acquire(), permits.acquire()],
    );
    let impatient = || tokio::time::timeout(HOLD / 3, mutex.lock());
    assert_tasks_wait(
        mutex.lock(),
        [0, 1].map(|_| async { impatient().await.is_ok() }),
    );
}

#[test]
fn a_free_lock_has_no_waits_though_its_task_must_yield() {
    let _turn = alone();
    let (profiler, mutex) = (Profiler::start(Kind::Lock).unwrap(), Mutex::new(0));
    let taker = async {
        for _ in 0..1000 {
            *mutex.lock().await += 1;
        }
    };
    let neighbour = async { user::burn(50) };
    run(async { tokio::join!(biased; taker, neighbour) });
    assert_eq!(total(&profiler.report().unwrap(), "delay", "locks::"), 0.);
}

#[test]
fn guards_behave_as_tokios_do() {
    fn is_send<T: Send>(value: T) -> T {
        value
    }
    let mutex: Arc<Mutex<[u8]>> = Arc::new(Mutex::new([1, 2]));
    *MutexGuard::map(run(is_send(mutex.lock())), |pair| &mut pair[1]) = 7;
    assert_eq!(&*is_send(mutex.try_lock_owned().unwrap()), [1, 7]);

    let rwlock = Arc::new(RwLock::from(5));
    let reader = run(rwlock.clone().write_owned()).downgrade();
    assert_eq!(
        (
            *reader,
            rwlock.try_read().is_ok(),
            rwlock.try_write().is_ok()
        ),
        (5, true, false)
    );

    let permits = Arc::new(Semaphore::new(5));
    let mut three = permits.clone().try_acquire_many_owned(3).unwrap();
    three.split(1).unwrap().forget();
    three.merge(permits.clone().try_acquire_owned().unwrap());
    assert_eq!((three.num_permits(), permits.available_permits()), (3, 1));
    drop(three);
    assert_eq!(
        (permits.available_permits(), Arc::strong_count(&permits)),
        (4, 1)
    );
}

struct Lines(std::sync::Mutex<Vec<String>>);

impl log::Log for Lines {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }
    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push(record.args().to_string());
    }
    fn flush(&self) {}
}

#[test]
fn the_log_has_each_lock_and_release_with_the_locks_place() {
    static LINES: Lines = Lines(std::sync::Mutex::new(Vec::new()));
    let _turn = alone();
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let (mutex, line) = (Mutex::new(0), line!());
    let place = format!("Mutex of tests/locks.rs:{line}:");
    run(holder(mutex.lock()));
    log::set_max_level(log::LevelFilter::Off);
    let mut lines = LINES.0.lock().unwrap().clone();
    lines.retain(|line| line.starts_with(&place));
    assert!(lines[0].ends_with("taken after waiting 0ns"), "{lines:?}");
    assert!(
        lines[1].contains("released after holding ") && lines.len() == 2,
        "{lines:?}"
    );
}
