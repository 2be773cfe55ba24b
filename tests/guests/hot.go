// hot ROUNDS: spends three times as long in one function as in another.
package main

import (
	"os"
	"strconv"
)

var sink uint64

//go:noinline
func major() {
	for i := uint64(0); i < 3_000_000; i++ {
		sink = sink*3 + i
	}
}

//go:noinline
func minor() {
	for i := uint64(0); i < 1_000_000; i++ {
		sink = sink*3 + i
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	for round := 0; round < rounds; round++ {
		major()
		minor()
	}
}
