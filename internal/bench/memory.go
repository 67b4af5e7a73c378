package bench

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"
)

// peakMemory samples the resident size while f runs. It is zero on a system without /proc.
func peakMemory(f func() error) (peak int, err error) {
	debug.FreeOSMemory()
	done := make(chan error)
	go func() { done <- f() }()
	for {
		var size, resident int
		if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
			if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
				peak = max(peak, resident*os.Getpagesize())
			}
		}
		select {
		case err := <-done:
			return peak, err
		case <-time.After(10 * time.Millisecond):
		}
	}
}
