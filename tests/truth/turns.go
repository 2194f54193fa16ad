// turns STATE GUARD WAIT [IDLE]: eight goroutines do rounds, in which the function candidate sets the pace. GUARD is how they
// take turns at it, and WAIT what it does. The first word of STATE is how much shorter that is in percent, and the second
// counts the rounds. IDLE further goroutines never wake. With $ADDRESS, each request for /checkout there is a round instead.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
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
	other sync.Mutex
	table sync.RWMutex
	slots = make(chan bool, 3)
	jobs  = make(chan chan bool, 64)
	never = make(chan bool)
	pool  = sql.OpenDB(database{})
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
func candidate() {
	switch os.Args[3] {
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
	case "select":
		select {
		case <-never:
		case <-time.After(time.Duration(part(8)) * time.Millisecond):
		}
	case "syscall":
		syscall.Nanosleep(&syscall.Timespec{Nsec: part(8000000)}, nil)
	default:
		time.Sleep(time.Duration(part(8)) * time.Millisecond)
	}
}

type database struct{ driver.Conn }

func (d database) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d database) Driver() driver.Driver                        { return nil }
func (d database) Ping(context.Context) error                   { candidate(); return nil }

//go:noinline
func take() { lock.Lock() }

//go:noinline
func runnerUp() { time.Sleep(6 * time.Millisecond) }

func round() {
	prepare()
	switch os.Args[2] {
	case "none":
		candidate()
	case "mutex":
		lock.Lock()
		candidate()
		lock.Unlock()
	case "helper":
		take()
		candidate()
		lock.Unlock()
		runnerUp()
	case "two":
		lock.Lock()
		candidate()
		lock.Unlock()
		other.Lock()
		runnerUp()
		other.Unlock()
	case "writer":
		table.RLock()
		table.RUnlock()
	case "slots":
		slots <- true
		candidate()
		<-slots
		runnerUp()
	case "sql":
		pool.Ping()
	case "worker":
		done := make(chan bool)
		jobs <- done
		<-done
		runnerUp()
	case "fan":
		var group sync.WaitGroup
		for i := 0; i < 3; i++ {
			group.Add(1)
			go func() { candidate(); group.Done() }()
		}
		group.Wait()
		runnerUp()
	}
	atomic.AddInt64(&state[1], 1)
}

func customer() {
	for {
		round()
	}
}

func worker() {
	for done := range jobs {
		candidate()
		done <- true
	}
}

func writer() {
	for os.Args[2] == "writer" {
		table.Lock()
		candidate()
		table.Unlock()
		runnerUp()
	}
}

// Nobody waits for it.
func bystander() {
	for {
		time.Sleep(time.Second / 2)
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
	idle, _ := strconv.Atoi(append(os.Args, "0")[4])
	for ; idle > 0; idle-- {
		go func() { <-never }()
	}
	pool.SetMaxOpenConns(2)
	go worker()
	go writer()
	go bystander()
	if address := os.Getenv("ADDRESS"); address != "" {
		http.HandleFunc("/checkout", func(http.ResponseWriter, *http.Request) { round() })
		http.HandleFunc("/items", func(http.ResponseWriter, *http.Request) { prepare() })
		go http.ListenAndServe(address, nil)
	} else {
		for i := 0; i < 8; i++ {
			go customer()
		}
	}
	time.Sleep(2 * time.Minute)
}
