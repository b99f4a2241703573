package testkit

import (
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

var detectingRaces = sync.OnceValue(func() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
})

// A flag would not do, since the packages that do not import this one would refuse it.
func testingAll() bool { return os.Getenv("TARN_TEST_ALL") == "1" }

// Stride is the step from one case of a long series to the next. The quick run gets a sample, and
// the race detector, which is ten times slower, a thinner one.
func Stride() int {
	switch {
	case testingAll():
		return 1
	case detectingRaces():
		return 11
	}
	return 3
}

// Bulky leaves a test to the full run. It is for one whose point is its size, on code that
// smaller tests take through the quick run and the race detector.
func Bulky(t *testing.T) {
	t.Helper()
	if !testingAll() {
		t.Skip("it is slow, and runs with TARN_TEST_ALL=1")
	}
}
