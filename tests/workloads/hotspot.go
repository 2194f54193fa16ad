// hotspot SECONDS: most time goes to one line. Each round runs on new goroutines whose stacks grow and move
// under the progress point, and must give the same sum.
package main

import (
	"fmt"
	"os"
	"time"
)

//go:noinline
func mix(x uint64) uint64 {
	for i := 0; i < 300000; i++ { x = x*6364136223846793005 + 1 } // @hot
	return x
}

//go:noinline
func work_done(depth int, x uint64) uint64 {
	var frame [512]uint64
	frame[x%512] = x
	if depth > 0 {
		x += work_done(depth-1, x+1)
	}
	return x + frame[depth]
}

func round() uint64 {
	results := make(chan uint64)
	for seed := uint64(0); seed < 2; seed++ {
		go func(seed uint64) { results <- work_done(8, mix(seed)) }(seed)
	}
	return <-results + <-results
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	sums := map[uint64]bool{}
	for start := time.Now(); time.Since(start) < length; {
		sums[round()] = true
	}
	fmt.Println(sums)
}
