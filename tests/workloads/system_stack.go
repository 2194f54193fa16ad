// Each function that starts with via spends its time on Go's system stack.
package main

// static void burn(void) { for (volatile int i = 0; i < 20000; i++) continue; }
import "C"

import (
	"runtime"
	"time"
)

var kept [4096]*[64]*int

func viaCallers() {
	var callers [32]uintptr
	for i := 0; i < 100; i++ {
		runtime.Callers(0, callers[:])
	}
}

func viaClock() {
	for i := 0; i < 500; i++ {
		time.Now()
	}
}

func viaC() { C.burn() }

func viaYield() {
	for i := 0; i < 50; i++ {
		runtime.Gosched()
	}
}

func viaGarbage() {
	for i := range kept {
		kept[i] = new([64]*int)
	}
}

func main() {
	for start := time.Now(); time.Since(start) < 2*time.Minute; {
		for _, via := range []func(){viaCallers, viaClock, viaC, viaYield, viaGarbage} {
			for end := time.Now().Add(2 * time.Millisecond); time.Now().Before(end); {
				via()
			}
		}
	}
}
