// One thread blocks for ever. Another prints a line, then naps until the input ends.
package main

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

//go:noinline
func forEver() {
	var ends [2]int
	_ = syscall.Pipe(ends[:])
	for {
		_, _ = syscall.Read(ends[0], make([]byte, 1))
	}
}

//go:noinline
func napping() {
	for {
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 5e6}, nil)
	}
}

func main() {
	go forEver()
	go napping()
	fmt.Println()
	_, _ = io.ReadAll(os.Stdin)
}
