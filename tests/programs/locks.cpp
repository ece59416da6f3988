// Makes threads wait for locks. Each scenario prints the delay that its waiters measured for
// themselves, by name, so that a slow machine changes the truth along with the profile.
#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <linux/futex.h>
#include <mutex>
#include <shared_mutex>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "scenario.h"

#pragma weak pyro_record_lock_wait
#pragma weak pyro_record_lock_hold

using namespace std::chrono;
using std::this_thread::sleep_for;

static int64_t now_ns()
{
    return steady_clock::now().time_since_epoch().count();
}

/** A thread that has blocked on a futex by the time that the constructor returns. */
class Blocked : public std::thread
{
    std::atomic<long> tid{0};

  public:
    template <class Work> explicit Blocked(Work work)
    {
        std::thread::operator=(std::thread([this, work] {
            tid = gettid();
            work();
        }));
        for (long number = -1; number != SYS_futex; sleep_for(100us))
            if (tid &&
                !(std::ifstream("/proc/self/task/" + std::to_string(tid) + "/syscall") >> number))
                number = -1;
    }
    ~Blocked()
    {
        join();
    }
};

#define WAITER(name, acquire, release)                                                             \
    extern "C" FRAME void name()                                                                   \
    {                                                                                              \
        int64_t start = now_ns();                                                                  \
        errno = EDOM;                                                                              \
        acquire;                                                                                   \
        CHECK(errno == EDOM);                                                                      \
        int64_t delay = now_ns() - start;                                                          \
        release;                                                                                   \
        printf(#name " %ld\n", delay);                                                             \
    }

#define HOLDER(name, acquire, release)                                                             \
    extern "C" FRAME void name(void (*waiter)(), milliseconds time)                                \
    {                                                                                              \
        acquire;                                                                                   \
        Blocked thread(waiter);                                                                    \
        sleep_for(time);                                                                           \
        release;                                                                                   \
    }

static timespec after(clockid_t clock, int64_t ns)
{
    timespec time;
    clock_gettime(clock, &time);
    ns += time.tv_nsec;
    return {time.tv_sec + ns / 1000000000, ns % 1000000000};
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static std::mutex plain;
static std::timed_mutex timed;
static std::shared_timed_mutex shared;
static timespec distant = after(CLOCK_REALTIME, 600e9);

HOLDER(holds_mutex, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
HOLDER(holds_plain, plain.lock(), plain.unlock())
HOLDER(holds_timed, timed.lock(), timed.unlock())
HOLDER(holds_to_write, shared.lock(), shared.unlock())
HOLDER(holds_to_read, shared.lock_shared(), shared.unlock_shared())
WAITER(waits_lock, pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex))
WAITER(waits_timedlock, CHECK(!pthread_mutex_timedlock(&mutex, &distant)),
       pthread_mutex_unlock(&mutex))
WAITER(waits_plain, plain.lock(), plain.unlock())
WAITER(waits_clocklock, CHECK(timed.try_lock_for(10min)), timed.unlock())
WAITER(waits_to_read, shared.lock_shared(), shared.unlock_shared())
WAITER(waits_to_write, shared.lock(), shared.unlock())
WAITER(waits_to_read_timed, CHECK(shared.try_lock_shared_for(10min)), shared.unlock_shared())
WAITER(waits_to_write_timed, CHECK(shared.try_lock_until(system_clock::now() + 10min)),
       shared.unlock())

static void every_lock()
{
    holds_mutex(waits_lock, 60ms);
    holds_mutex(waits_timedlock, 60ms);
    holds_plain(waits_plain, 60ms);
    holds_timed(waits_clocklock, 60ms);
    holds_to_write(waits_to_read, 60ms);
    holds_to_write(waits_to_read_timed, 60ms);
    holds_to_read(waits_to_write, 60ms);
    holds_to_read(waits_to_write_timed, 60ms);
}

WAITER(gives_up, CHECK(!timed.try_lock_for(80ms)), )

extern "C" FRAME void outlasts_waiter()
{
    std::lock_guard<std::timed_mutex> guard(timed);
    std::thread(gives_up).join();
}

static std::condition_variable condition;
static bool is_done;

WAITER(waits_then_notifies, plain.lock(), is_done = true; condition.notify_one(); plain.unlock())

extern "C" FRAME void releases_by_waiting()
{
    std::unique_lock<std::mutex> guard(plain);
    Blocked thread(waits_then_notifies);
    sleep_for(80ms);
    condition.wait(guard, [] { return is_done; });
}

static void odd_holders()
{
    outlasts_waiter();
    releases_by_waiting();
}

extern "C" FRAME int64_t contends()
{
    int64_t delay = 0;
    for (int i = 0; i < 1000; i++) {
        int64_t start = now_ns();
        std::lock_guard<std::mutex> guard(plain);
        delay += now_ns() - start;
        sleep_for(20us);
    }
    return delay;
}

static void crowd()
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([] { printf("contends %ld\n", contends()); });
    for (auto &thread : threads)
        thread.join();
}

static void uncontended()
{
    for (int i = 0; i < 100000; i++) {
        std::lock_guard<std::mutex> guard(plain);
        std::shared_lock<std::shared_timed_mutex> reader(shared);
    }
}

static std::atomic<int> word;

extern "C" FRAME void futex_wait()
{
    while (word == 1)
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, nullptr);
    errno = EDOM;
}

static void futex_release()
{
    word = 0;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

extern "C" FRAME void homemade_lock()
{
    futex_wait();
}

HOLDER(holds_word, word = 1, futex_release())
WAITER(waits_homemade, homemade_lock(), )
WAITER(blocks_for_work, futex_wait(), )

static void futexes()
{
    holds_word(waits_homemade, 60ms);
    holds_word(blocks_for_work, 60ms);
    CHECK(syscall(SYS_futex, nullptr, FUTEX_WAIT_BITSET, 2, nullptr, nullptr, -1) == -1);
    CHECK(errno == EFAULT && syscall(SYS_getpid) == getpid());
}

static void init_mutex(pthread_mutex_t *lock, int type, int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    CHECK(pthread_mutex_init(lock, &attributes) == 0);
}

static void mutex_types()
{
    static pthread_mutex_t recursive, checking, robust;
    init_mutex(&recursive, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    CHECK(!pthread_mutex_lock(&recursive) && !pthread_mutex_lock(&recursive));
    CHECK(!pthread_mutex_unlock(&recursive) && !pthread_mutex_unlock(&recursive));
    CHECK(pthread_mutex_unlock(&recursive) == EPERM);

    init_mutex(&checking, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    CHECK(!pthread_mutex_lock(&checking) && pthread_mutex_lock(&checking) == EDEADLK);
    CHECK(!pthread_mutex_unlock(&checking));
    CHECK(pthread_mutex_clocklock(&checking, CLOCK_PROCESS_CPUTIME_ID, &distant) == EINVAL);

    init_mutex(&robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    std::thread([] { pthread_mutex_lock(&robust); }).join();
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && !pthread_mutex_unlock(&robust));
    for (int i = 0; i < 2; i++)
        CHECK(pthread_mutex_timedlock(&robust, &distant) == ENOTRECOVERABLE);
}

static void writer_preference()
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    timespec bad = {0, -1}, past = {0, 0};
    CHECK(pthread_rwlock_timedrdlock(&lock, &bad) == EINVAL);
    CHECK(!pthread_rwlock_rdlock(&lock));
    Blocked writer([] { CHECK(!pthread_rwlock_wrlock(&lock) && !pthread_rwlock_unlock(&lock)); });
    std::thread([&] { CHECK(pthread_rwlock_timedrdlock(&lock, &past) == ETIMEDOUT); }).join();
    CHECK(!pthread_rwlock_unlock(&lock));
}

// None of these is a cancellation point.
static void pending_cancellation()
{
    static bool got_through;
    pthread_mutex_lock(&mutex);
    {
        Blocked thread([] {
            pthread_cancel(pthread_self());
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
            got_through = true;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
        });
        pthread_mutex_unlock(&mutex);
    }
    CHECK(got_through);
}

static void semantics()
{
    mutex_types();
    writer_preference();
    pending_cancellation();
}

extern "C" FRAME void records(void (*record)(int64_t), int64_t delay_ns, int count)
{
    while (count--)
        record(delay_ns);
}

static void recorded()
{
    records(pyro_record_lock_wait, 1000, 1000000);
    records(pyro_record_lock_wait, -5, 1);
    records(pyro_record_lock_hold, 7000000, 3);
    holds_mutex(waits_lock, 1ms);
}

int main(int, char **argv)
{
    static const scenario scenarios[] = {
        {"every_lock", every_lock}, {"odd_holders", odd_holders},
        {"crowd", crowd},           {"uncontended", uncontended},
        {"futexes", futexes},       {"semantics", semantics},
        {"recorded", recorded},     {},
    };
    return run_scenario(scenarios, PYRO_LOCK, argv);
}
