package shop;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.zip.Deflater;

/**
 * Usage: Shop SCENARIO SECONDS. Each scenario spends that much CPU time, and prints as JSON the
 * seconds that each of its parts took. With 0 seconds it prints "ready" and runs until stdin ends;
 * a line on stdin then makes it run a method that it has not run before.
 */
public class Shop
{
    static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    static final Map<String, Double> spent = new TreeMap<>();
    static final byte[] text = new byte[100_000];
    static volatile boolean isOver;
    static volatile boolean isLate;
    static long sink;

    static class Basket
    {
        void pay(int rounds)
        {
            for (int i = 0; i < rounds; i++)
                sink = sink * 22695477 + i;
        }
    }

    static void browse()
    {
        for (int i = 0; i < 6_000_000; i++)
            sink = sink * 1103515245 + i;
    }

    static void refund()
    {
        for (int i = 0; i < 6_000_000; i++)
            sink = sink * 69069 + i;
    }

    static void compress()
    {
        Deflater deflater = new Deflater();
        deflater.setInput(text);
        deflater.finish();
        sink += deflater.deflate(new byte[text.length]);
        deflater.end();
    }

    static void run(String name, Runnable part)
    {
        long start = threads.getCurrentThreadCpuTime();
        part.run();
        spent.merge(name, (threads.getCurrentThreadCpuTime() - start) / 1e9, Double::sum);
    }

    static double total()
    {
        double sum = 0;
        for (double seconds : spent.values())
            sum += seconds;
        return sum;
    }

    static void shares(double seconds)
    {
        while (seconds > 0 ? total() < seconds : !isOver) {
            run("browse", Shop::browse);
            run("pay", () -> new Basket().pay(2_000_000));
            run("compress", Shop::compress);
            if (isLate)
                run("refund", Shop::refund);
        }
    }

    // Null references and safepoints arrive as SIGSEGV.
    static void failAndCollect(double seconds)
    {
        while (threads.getCurrentThreadCpuTime() < seconds * 1e9) {
            String[] texts = new String[20_000];
            for (int i = 1; i < texts.length; i++)
                texts[i] = Integer.toString(i);
            try {
                for (int i = texts.length - 1; i >= 0; i--)
                    sink += texts[i].length();
                System.exit(1);
            } catch (NullPointerException expected) {
                sink++;
            }
        }
    }

    static void signals(double seconds) throws InterruptedException
    {
        Thread[] workers = new Thread[4];
        for (int i = 0; i < workers.length; i++) {
            workers[i] = new Thread(() -> failAndCollect(seconds / 4));
            workers[i].start();
        }
        for (Thread worker : workers)
            worker.join();
    }

    static void listen()
    {
        try {
            while (System.in.read() >= 0)
                isLate = true;
        } catch (IOException error) {
            System.exit(1);
        }
        isOver = true;
    }

    public static void main(String[] args) throws InterruptedException
    {
        for (int i = 0; i < text.length; i++)
            text[i] = (byte)('a' + (long)i * i % 1009 % 16);
        double seconds = Double.parseDouble(args[1]);
        if (seconds == 0) {
            shares(0.3);
            new Thread(Shop::listen).start();
            System.out.println("ready");
        }
        if (args[0].equals("shares"))
            shares(seconds);
        else
            signals(seconds);
        StringJoiner json = new StringJoiner(",", "{", "}");
        spent.forEach((name, value) -> json.add("\"" + name + "\":" + value));
        System.out.println(json);
    }
}
