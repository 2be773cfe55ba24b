// Go's own handlers turn a fault into a panic and deliver SIGTERM. Go exits by a raw system call.
package main

// #include <stdlib.h>
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

func fault() {
	defer func() { fmt.Println(recover()) }()
	var nowhere *int
	*nowhere = 1
}

func main() {
	fault()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	syscall.Kill(os.Getpid(), syscall.SIGTERM)
	fmt.Println(<-signals)
	output, _ := exec.Command("echo", "child").CombinedOutput()
	fmt.Printf("%q\n", output)
	if len(os.Args) > 1 {
		C.exit(3)
	}
}
