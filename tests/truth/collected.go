// One goroutine computes and makes garbage, which the collector clears beside it. The argument is how much
// faster candidate is, in percent. It prints its rate after that many seconds.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

type node struct {
	next *node
	data [6]int
}

var sink uint64

//go:noinline
func candidate(steps int) {
	x := uint64(1)
	for i := 0; i < steps; i++ {
		x = x*6364136223846793005 + 1
	}
	sink = x
}

//go:noinline
func chain(length int) *node {
	var head *node
	for i := 0; i < length; i++ {
		head = &node{next: head}
	}
	return head
}

func main() {
	faster, _ := strconv.Atoi(os.Args[1])
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	kept := make([]*node, 100)
	rounds, start := 0, time.Now()
	for ; time.Since(start).Seconds() < seconds; rounds++ {
		candidate(9000 * (100 - faster))
		kept[rounds%len(kept)] = chain(1500)
	}
	fmt.Printf("%.1f\n", float64(rounds)/time.Since(start).Seconds())
}
