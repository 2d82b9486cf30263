// Go programs whose speed-ups on eight CPUs follow from how they are built.
// Usage: shapes serial|lock|private|prints|logs|sleeps
package main

import (
	"fmt"
	"log"
	"os"
	"sync"
	"time"
)

//go:noinline
func compute(microseconds int) (value uint64) {
	value = 1
	for i := 0; i < microseconds*600; i++ {
		value = (value ^ value>>29) * 0x9e3779b97f4a7c15
	}
	return
}

func runTeam(rounds int, round func(own *sync.Mutex)) {
	var running sync.WaitGroup
	for i := 0; i < 8; i++ {
		running.Add(1)
		go func() {
			defer running.Done()
			own := new([16]sync.Mutex)
			for k := 0; k < rounds; k++ {
				round(&own[8])
			}
		}()
	}
	running.Wait()
}

func loadTable() {
	compute(40000)
}

func update(lock *sync.Mutex) {
	compute(150)
	lock.Lock()
	compute(50)
	lock.Unlock()
}

func main() {
	var shared sync.Mutex
	switch os.Args[1] {
	case "serial":
		loadTable()
		runTeam(1, func(*sync.Mutex) { compute(20000) })
	case "lock":
		runTeam(200, func(*sync.Mutex) { update(&shared) })
	case "private":
		runTeam(200, update)
	case "prints":
		runTeam(300, func(*sync.Mutex) { compute(100); fmt.Println() })
	case "logs":
		runTeam(300, func(*sync.Mutex) { compute(100); log.Println() })
	case "sleeps":
		runTeam(20, func(*sync.Mutex) { compute(1000); time.Sleep(10 * time.Millisecond) })
	}
}
