<?php
// The twin of chains.py.

define('TURNS', (int) $argv[2]);

foreach (['a', 'b'] as $chain) {
    for ($link = 0; $link < 49; $link++) {
        eval(sprintf('function %s%d() { %1$s%d(); }', $chain, $link, $link + 1));
    }
    eval("function {$chain}49() { for (\$i = 0; \$i < TURNS; \$i++); }");
}

function alternate(): void
{
    for ($i = 0; $i < 1000; $i++) {
        a0();
        b0();
    }
}

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

echo "\n";
while (cpu_seconds() < (float) $argv[1]) alternate();
