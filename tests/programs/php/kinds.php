<?php
// Waits for stdin to end, below one frame of every kind.
namespace Shop;

trait Walks
{
    public function walk()
    {
        foreach (outer() as $unused);
    }
}

class Base
{
    use Walks;

    public static function start()
    {
        (new Derived())->missing();
    }

    public function __call($name, $arguments)
    {
        $closure = function () {
            $this->walk();
        };
        $closure();
    }
}

class Derived extends Base
{
}

function outer()
{
    $shared = middle();
    $sibling = (function () use ($shared) {
        yield from $shared;
    })();
    $sibling->current();
    yield from $shared;
}

function middle()
{
    yield from inner();
}

function inner()
{
    yield 1;
    $fiber = new \Fiber('Shop\in_fiber');
    $fiber->start();
    $fiber->resume();
}

function in_fiber()
{
    \Fiber::suspend();
    array_map([new class {
        public function naïve()
        {
            eval('require __DIR__ . "/kinds_included.php";');
        }
    }, 'naïve'], [1]);
}

Base::start();
