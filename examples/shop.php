<?php
// Takes orders for ever. Pricing is the slow part.

function price(int $item): int
{
    for ($sum = 0, $step = 0; $step < 30000; $step++) {
        $sum = ($sum * 31 + $item + $step) % 65521;
    }
    return $sum;
}

function receipt(array $prices): string
{
    return hash('sha256', str_repeat(json_encode($prices), 10000));
}

while (true) {
    receipt(array_map('price', range(1, 20)));
    usleep(50000);
}
