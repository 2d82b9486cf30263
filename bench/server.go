// An HTTP server on loopback that hashes 60 kB for each request. It ends after so many requests.
// Usage: server PORT REQUESTS
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
)

func main() {
	page := make([]byte, 60000)
	left, _ := strconv.ParseInt(os.Args[2], 10, 64)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(
		func(answer http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(answer, "%x", sha256.Sum256(page))
			if atomic.AddInt64(&left, -1) == 0 {
				os.Exit(0)
			}
		})))
}
