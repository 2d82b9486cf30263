// Ways for goroutines to share data, like those that docs/accuracy.md has measurements of.
// Usage: shared_data atomic|striped|reads|mixed|chan OPERATIONS
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

const keyCount = 1000

type stripe struct {
	count int64
	_     [56]byte
}

var (
	counter int64
	stripes [128]stripe
	table   sync.Map
	keys    [keyCount]string
	queue   = make(chan int, 1000)
	tokens  = sync.Pool{New: func() any { return &[1]int64{atomic.AddInt64(&counter, 1)} }}
	sink    int
)

func addToStripe() {
	token := tokens.Get().(*[1]int64)
	atomic.AddInt64(&stripes[token[0]%int64(len(stripes))].count, 1)
	tokens.Put(token)
}

func useTable(random uint64, loadsPerThousand uint64) {
	key := keys[random>>20%keyCount]
	if choice := random >> 40 % 1000; choice < loadsPerThousand {
		table.Load(key)
	} else if choice%2 == 0 {
		table.Store(key, int(choice))
	} else {
		table.Delete(key)
	}
}

func useQueue(sends bool, seed int) {
	for i := 0; i < 100; i++ {
		seed = seed * 2 / 2
	}
	if seed < 0 {
		sink++
	}
	if sends {
		queue <- seed
	} else {
		<-queue
	}
}

func work(way string, worker int, operations int) {
	random := uint64(worker)
	for i := 0; i < operations; i++ {
		random = random*6364136223846793005 + 1442695040888963407
		switch way[0] {
		case 'a':
			atomic.AddInt64(&counter, 1)
		case 's':
			addToStripe()
		case 'c':
			useQueue(worker%2 == 0, i)
		case 'r':
			useTable(random, 1000)
		default:
			useTable(random, 750)
		}
	}
}

func main() {
	operations, _ := strconv.Atoi(os.Args[2])
	for i := range keys {
		keys[i] = "a key that is about as long as the benchmark's, number " + strconv.Itoa(i)
		table.Store(keys[i], i)
	}
	workers := (runtime.GOMAXPROCS(0) + 1) / 2 * 2
	var running sync.WaitGroup
	for worker := 0; worker < workers; worker++ {
		running.Add(1)
		go func(worker int) {
			defer running.Done()
			work(os.Args[1], worker, operations/workers)
		}(worker)
	}
	running.Wait()
}
