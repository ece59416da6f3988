import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.BiConsumer;
import java.util.function.LongConsumer;

/** The shop's work, which is the same under every version of the SDK. */
final class Work {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final Object TILL = new Object();
    private static volatile long turns;
    private static volatile byte[] shelf;

    private static long cpuTime() {
        return THREADS.getCurrentThreadCpuTime();
    }

    private static void spin(long budget) {
        for (long start = cpuTime(); cpuTime() - start < budget;) {
            long sum = turns;
            for (int i = 0; i < 1_000_000; i++) {
                sum = sum * 31 + i;
            }
            turns = sum;
        }
    }

    private static void checkout(long budget) {
        spin(budget);
    }

    private static void browse(long budget) {
        spin(budget / 3);
    }

    /** Allocates 64 MiB. */
    private static void restock() {
        for (int i = 0; i < 1024; i++) {
            shelf = new byte[64 << 10];
        }
    }

    private static void pay() {
        synchronized (TILL) {
            try {
                Thread.sleep(50);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    /** Makes threads wait for a monitor. */
    private static void queue() throws InterruptedException {
        Thread[] customers = new Thread[4];
        synchronized (TILL) {
            for (int i = 0; i < customers.length; i++) {
                customers[i] = new Thread(Work::pay);
                customers[i].start();
            }
            for (Thread customer : customers) {
                while (customer.getState() != Thread.State.BLOCKED) {
                    Thread.sleep(1);
                }
            }
            Thread.sleep(50);
        }
        for (Thread customer : customers) {
            customer.join();
        }
    }

    private static void measure(String route, LongConsumer handler, long budget) {
        long cpu = cpuTime();
        long wall = System.nanoTime();
        handler.accept(budget);
        cpu = cpuTime() - cpu;
        wall = System.nanoTime() - wall;
        System.out.println("spent " + route + " " + cpu + " " + wall);
    }

    /** Serves each route under its tag, prints the time that it took, and waits for input. */
    static void serve(String[] args, BiConsumer<String, Runnable> tag) throws Exception {
        long budget = Long.parseLong(args[1]) * 1_000_000;
        // These come twice, as the SDK misses what happens while it prepares an upload.
        restock();
        queue();
        tag.accept("checkout", () -> measure("checkout", Work::checkout, budget));
        restock();
        queue();
        tag.accept("browse", () -> measure("browse", Work::browse, budget));
        // The SDK has no way to upload at once.
        System.in.read();
    }
}
