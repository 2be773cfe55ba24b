// Prints until it is stopped.
package main

import "os"

func main() {
	for {
		os.Stdout.WriteString("y\n")
	}
}
