package main

import "runtime"

var sink int

// The tests trace only the first thread.
func init() { runtime.LockOSThread() }

func tally(n int) { sink = sink*31 + n }

// Its frame is large enough to make the stack grow several times.
//
//go:noinline
func descend(depth int) int {
	var frame [1024]int
	frame[depth] = sink // @body
	tally(depth)
	if depth > 1 {
		descend(depth - 1)
	}
	return frame[sink&1023]
}

func main() { descend(100) }
