package testkit

import (
	"runtime/metrics"
	"strings"
	"testing"
)

// Bounded fails the test if a function allocates more than some hundred megabytes in all, or
// returns the error that a recovered panic becomes.
func Bounded(t testing.TB, f func() error) {
	t.Helper()
	allocated := func() uint64 {
		samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}
	before := allocated()
	if err := f(); err != nil && strings.Contains(err.Error(), "internal error") {
		t.Fatal(err)
	}
	if bytes := allocated() - before; bytes > 400<<20 {
		t.Fatalf("%d MiB were allocated", bytes>>20)
	}
}
