import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** For each line of its input, works for that many milliseconds, and then answers with a line. */
public final class Ledger
{
    private static final ThreadMXBean CLOCK = ManagementFactory.getThreadMXBean();
    private static volatile long balance;

    private Ledger()
    {
    }

    static long encode(long state)
    {
        for (int i = 0; i < 100_000; i++) {
            state = state * 6364136223846793005L + (state >>> 29);
        }
        return state;
    }

    static void handle(long milliseconds)
    {
        long end = CLOCK.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
        while (CLOCK.getCurrentThreadCpuTime() < end) {
            balance = encode(end);
        }
    }

    public static void main(String[] arguments) throws IOException
    {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            handle(Long.parseLong(line));
            System.out.println("done");
        }
    }
}
