// Serves net/http/pprof on the address given as its argument, and prints the port. It then takes
// commands on its standard input, and answers each with a line.
package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var kept [][]byte
var burning atomic.Bool

//go:noinline
func keepMemory() {
	kept = append(kept, make([]byte, 16<<20))
}

//go:noinline
func burn() {
	for burning.Load() {
	}
}

//go:noinline
func contend() {
	var lock sync.Mutex
	for i := 0; i < 10; i++ {
		lock.Lock()
		time.AfterFunc(5*time.Millisecond, lock.Unlock)
		lock.Lock()
		lock.Unlock()
	}
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	kept = make([][]byte, 0, 64)
	// Whatever the arguments ask for happens before the first scrape can.
	for _, command := range os.Args[2:] {
		run(command)
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go http.Serve(listener, nil)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		run(lines.Text())
		fmt.Println("done")
	}
}

func run(command string) {
	switch command {
	case "keep":
		keepMemory()
		runtime.GC() // the heap profile shows the state at the last collection
	case "burn":
		burning.Store(true)
		go burn()
	case "rest":
		burning.Store(false)
	case "contend":
		contend()
	}
}
