// Command tarn reads and writes Delta Lake tables.
package main

import (
	"os"
	_ "time/tzdata" // so that --time-zone works where the system has no zone files

	"github.com/tarn/tarn/internal/cli"
)

func main() { os.Exit(cli.Main()) }
