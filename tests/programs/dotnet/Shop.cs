// Usage: shop SCENARIO SECONDS. Each scenario spends that much CPU time, and prints as JSON the
// seconds that each of its parts took. With 0 seconds it prints "ready" and runs until stdin ends.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Shop;

static unsafe class Native
{
    [DllImport("libc.so.6")]
    static extern int clock_gettime(int clock, long* time);

    [DllImport("libc.so.6")]
    public static extern void qsort(int* items, nint count, nint size,
        delegate* unmanaged<int*, int*, int> compare);

    public static double ThreadSeconds()
    {
        long* time = stackalloc long[2];
        clock_gettime(3, time);
        return time[0] + time[1] / 1e9;
    }
}

class Basket<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Total(T item, int rounds) => Program.Spin(rounds) + item.GetHashCode();
}

static unsafe class Program
{
    static readonly Dictionary<string, double> spent = new();
    static volatile bool isOver;
    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Spin(int rounds)
    {
        long x = 1;
        for (int i = 0; i < rounds; i++)
            x = x * 6364136223846793005 + i;
        return x;
    }

    // So small that the JIT gives it no frame.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Tax(long x, long rate) => x / rate + x % (rate + 1) + 7777777777777;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Browse() => sink += new Basket<string>().Total("tea", 6_000_000);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Pay()
    {
        for (int i = 0; i < 300_000; i++)
            sink = Tax(sink, 3 + i);
    }

    [UnmanagedCallersOnly]
    static int Compare(int* a, int* b) => *a - *b + (int)(Spin(2000) & 0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sort()
    {
        int* items = stackalloc int[200];
        for (int i = 0; i < 200; i++)
            items[i] = i * 7919 % 200;
        Native.qsort(items, 200, sizeof(int), &Compare);
    }

    // Its time goes to code that the framework's assemblies hold precompiled.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Format() => sink += System.Numerics.BigInteger.Pow(7, 12_000).ToString().Length;

    static void Run(string name, Action part)
    {
        double start = Native.ThreadSeconds();
        part();
        spent[name] = spent.GetValueOrDefault(name) + Native.ThreadSeconds() - start;
    }

    static void Shares(double seconds)
    {
        while (seconds > 0 ? spent.Values.Sum() < seconds : !isOver)
        {
            Run("Browse", Browse);
            Run("Pay", Pay);
            Run("Sort", Sort);
            Run("Format", Format);
        }
    }

    // Null references arrive as SIGSEGV, and collections stop threads with a signal too.
    static void Signals(double seconds)
    {
        var threads = Enumerable.Range(0, 4).Select(_ => new Thread(() =>
        {
            while (Native.ThreadSeconds() < seconds / 4)
            {
                var texts = Enumerable.Range(0, 20_000).Select(i => i.ToString()).ToArray();
                texts[7] = null;
                try
                {
                    sink += texts.Sum(text => text.Length);
                    Environment.Exit(1);
                }
                catch (NullReferenceException)
                {
                    Spin(100_000);
                }
            }
        })).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    static void Main(string[] args)
    {
        double seconds = double.Parse(args[1]);
        if (seconds == 0)
        {
            Shares(0.1);
            new Thread(() => isOver = Console.In.ReadToEnd() != null).Start();
            Console.WriteLine("ready");
        }
        if (args[0] == "shares")
            Shares(seconds);
        else
            Signals(seconds);
        Console.WriteLine("{" + string.Join(",", spent.Select(p => $"\"{p.Key}\":{p.Value}")) + "}");
    }
}
