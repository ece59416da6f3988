// Package work is the shop's work, which is the same under every version of the SDK.
package work

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"
)

var (
	turns   int
	shelves [][]byte
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_THREAD, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func spin(budget time.Duration) {
	for start := cpuTime(); cpuTime()-start < budget; {
		for i := 0; i < 1_000_000; i++ {
			turns += i
		}
	}
}

func checkout(budget time.Duration) { spin(budget) }

func browse(budget time.Duration) { spin(budget / 3) }

// restock allocates 32 MiB and keeps it.
func restock() {
	for i := 0; i < 512; i++ {
		shelves = append(shelves, make([]byte, 64<<10))
	}
}

// queue makes goroutines wait for a mutex.
func queue() {
	var till sync.Mutex
	var customers sync.WaitGroup
	for i := 0; i < 4; i++ {
		customers.Add(1)
		go func() {
			defer customers.Done()
			till.Lock()
			defer till.Unlock()
			time.Sleep(50 * time.Millisecond)
		}()
	}
	customers.Wait()
}

// Tagger is the SDK's TagWrapper.
type Tagger func(context.Context, pprof.LabelSet, func(context.Context))

// Serve serves each route under its tag, prints the time that it took, and uploads.
func Serve(tag Tagger, flush func(wait bool)) {
	budget, err := time.ParseDuration(os.Args[2] + "ms")
	if err != nil {
		log.Fatal(err)
	}
	runtime.LockOSThread()
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	serve := func(route string, handler func(time.Duration)) {
		tag(context.Background(), pprof.Labels("route", route), func(context.Context) {
			cpu, wall := cpuTime(), time.Now()
			handler(budget)
			fmt.Printf("spent %s %d %d\n", route, cpuTime()-cpu, time.Since(wall))
		})
		restock()
		queue()
		// The heap profile lags two collections behind.
		runtime.GC()
		runtime.GC()
		flush(true)
	}
	serve("checkout", checkout)
	serve("browse", browse)
}
