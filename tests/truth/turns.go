// turns STATE HOW [IDLE]: eight goroutines do rounds, in which the function candidate sets the pace. The first word of
// STATE is how much shorter that is in percent, and the second counts the rounds. IDLE further goroutines never wake.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

var (
	state *[2]int64
	sink  int64
	lock  sync.Mutex
)

func part(of int64) int64 { return of * (100 - atomic.LoadInt64(&state[0])) / 100 }

//go:noinline
func prepare() {
	s := int64(1)
	for i := int64(0); i < 300000; i++ {
		s = (s*31 + i) ^ (s >> 3)
	}
	sink = s
}

//go:noinline
func candidate(how string) {
	switch how {
	case "code":
		s := int64(1)
		for i := part(1500000); i > 0; i-- {
			s = (s*31 + i) ^ (s >> 3)
		}
		sink = s
	case "call":
		reply, err := http.Get(os.Getenv("BANK") + strconv.FormatInt(part(8), 10))
		if err != nil {
			log.Fatal(err)
		}
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
	default:
		time.Sleep(time.Duration(part(8)) * time.Millisecond)
	}
}

func customer(how string) {
	for {
		prepare()
		if how == "unlocked" {
			candidate(how)
		} else {
			lock.Lock()
			candidate(how)
			lock.Unlock()
		}
		atomic.AddInt64(&state[1], 1)
	}
}

// It answers /N after N milliseconds.
func bank(reply http.ResponseWriter, request *http.Request) {
	ms, _ := strconv.Atoi(request.URL.Path[1:])
	time.Sleep(time.Duration(ms) * time.Millisecond)
}

func main() {
	if os.Args[1] == "bank" {
		log.Fatal(http.ListenAndServe(os.Args[2], http.HandlerFunc(bank)))
	}
	file, _ := os.OpenFile(os.Args[1], os.O_RDWR, 0)
	words, err := syscall.Mmap(int(file.Fd()), 0, 16, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		log.Fatal(err)
	}
	state = (*[2]int64)(unsafe.Pointer(&words[0]))
	idle, _ := strconv.Atoi(append(os.Args, "0")[3])
	for never := make(chan bool); idle > 0; idle-- {
		go func() { <-never }()
	}
	for i := 0; i < 8; i++ {
		go customer(os.Args[2])
	}
	time.Sleep(2 * time.Minute)
}
