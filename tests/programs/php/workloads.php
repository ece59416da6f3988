<?php
// Runs the workloads that its arguments name, each for SECONDS of CPU time, and prints as JSON the
// time that some functions took:  workloads.php SECONDS NAME...

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function wall_seconds(): float
{
    return hrtime(true) / 1e9;
}

function spin(int $count): int
{
    for ($sum = 0; $count--;) $sum = ($sum * 31 + $count) % 65521;
    return $sum;
}

function burn(float $seconds): void
{
    for ($end = cpu_seconds() + $seconds; cpu_seconds() < $end;) $GLOBALS['sum'] = spin(20000);
}

function measure(string $function, string $clock): void
{
    $start = $clock();
    $function();
    $GLOBALS['truth'][$function] = ($GLOBALS['truth'][$function] ?? 0) + $clock() - $start;
}

class Cart
{
    public static function total(): void
    {
        burn(0.05); // line: total
    }
}

function checkout(): void
{
    burn(0.03); // line: checkout
}

function greet(): void
{
    burn(0.02); // line: greet
}

function shares(): void
{
    foreach (['Cart::total', 'checkout', 'greet'] as $function) measure($function, 'cpu_seconds');
}

function nap(): void
{
    usleep(100000); // line: nap
}

function waiting(): void
{
    foreach (['nap', 'Cart::total'] as $function) measure($function, 'wall_seconds');
}

// Nothing here can fail, so the VM never saves its position.
function arithmetic(): void
{
    $sum = 0;
    for ($i = 0; $i < 300000; $i++) $sum = ($sum + $i) & 0xffff; // line: short loop
    for ($i = 0; $i < 900000; $i++) $sum = ($sum + $i) & 0xffff; // line: long loop
    $GLOBALS['sum'] = $sum;
}

function compare(int $left, int $right): int
{
    return spin(100) * 0 + ($left <=> $right);
}

function sorting(): void
{
    $numbers = range(1, 500);
    shuffle($numbers);
    usort($numbers, 'compare'); // line: usort
}

function compressing(): void
{
    $GLOBALS['packed'] = gzcompress(implode(range(1, 30000)), 9); // line: gzcompress
}

function producer(): Generator
{
    yield burn(0.01);
}

function delegator(): Generator
{
    yield from producer();
}

function in_fiber(): void
{
    foreach (delegator() as $unused) Fiber::suspend();
}

function fibers(): void
{
    $fiber = new Fiber('in_fiber');
    $fiber->start();
    $fiber->resume();
}

// Each closure's memory is reused by the next, whose function is another.
class Even
{
    public static function run(): int
    {
        return (function () { return spin(300); })(); // line: even
    }
}

class Odd
{
    public static function run(): int
    {
        return (function () { return spin(300); })(); // line: odd
    }
}

function closures(): void
{
    for ($i = 0; $i < 1000; $i++) $GLOBALS['sum'] = Even::run() + Odd::run();
}

function descend(int $depth): void
{
    $depth > 1 ? descend($depth - 1) : bottom();
}

function bottom(): void
{
    burn(0.05);
}

function deep(): void
{
    descend(1000);
}

foreach (['a', 'b'] as $chain) {
    for ($link = 0; $link < 49; $link++) {
        eval(sprintf('function %s%d() { return %1$s%d(); }', $chain, $link, $link + 1));
    }
    eval("function {$chain}49() { return spin(2000); }");
}

function chains(): void
{
    for ($i = 0; $i < 200; $i++) $GLOBALS['sum'] = a0() + b0();
}

$truth = [];
foreach (array_slice($argv, 2) as $workload) {
    for ($end = cpu_seconds() + (float) $argv[1]; cpu_seconds() < $end;) $workload();
}
$truth['jit'] = function_exists('opcache_get_status') && (opcache_get_status()['jit']['on'] ?? false);
echo json_encode($truth), "\n";
