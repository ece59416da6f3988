<?php
// For each line of its input, works for that many milliseconds, and then answers with a line.

function cpu_time(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function encode(int $number): string
{
    $items = array_map(fn ($i) => ['name' => "item $i", 'price' => $i], range(1, 40));
    $text = json_encode(json_decode(json_encode(['id' => $number, 'items' => $items])));
    return preg_replace('/\d+/', 'n', $text);
}

function handle(int $milliseconds): void
{
    for ($end = cpu_time() + $milliseconds / 1000; cpu_time() < $end;) {
        encode($milliseconds);
    }
}

function serve(): void
{
    while (($line = fgets(STDIN)) !== false) {
        handle((int) $line);
        echo "done\n";
    }
}

serve();
