// A busy Go program, with the runtime's share of trouble: garbage collection, growing stacks,
// preemption and the clock. It runs for the milliseconds given as its argument.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"os"
	"sort"
	"strconv"
	"sync"
	"time"
)

type order struct {
	ID    int
	Items []string
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return len(time.Now().String())
	}
	return descend(depth-1) + 1
}

//go:noinline
func serve(id int) {
	orders := make([]order, 200)
	for i := range orders {
		orders[i] = order{ID: (i*7919 + id) % 1000, Items: []string{strconv.Itoa(i), "tea"}}
	}
	sort.Slice(orders, func(a, b int) bool { return orders[a].ID < orders[b].ID })
	text, _ := json.Marshal(orders)
	_ = json.Unmarshal(text, &orders)
	sha256.Sum256(text)
	descend(200)
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	end := time.Now().Add(time.Duration(milliseconds) * time.Millisecond)
	for time.Now().Before(end) {
		var group sync.WaitGroup
		for id := 0; id < 8; id++ {
			group.Add(1)
			go func(id int) {
				defer group.Done()
				serve(id)
			}(id)
		}
		group.Wait()
	}
}
