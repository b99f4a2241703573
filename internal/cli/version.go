package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// describeBuild reports what the Go tool has recorded. The version is the commit's tag, or else is made of its time and hash.
func describeBuild() string {
	version, settings := "(devel)", map[string]string{}
	if info, known := debug.ReadBuildInfo(); known {
		version = info.Main.Version
		for _, s := range info.Settings {
			settings[s.Key] = s.Value
		}
	}
	facts := []string{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, "with queries"}
	if settings["CGO_ENABLED"] == "0" {
		facts[2] = "without cgo and queries"
	}
	if commit := settings["vcs.revision"]; commit != "" {
		facts = append(facts, "commit "+commit)
	}
	return fmt.Sprintf("tarn %s (%s)\n", version, strings.Join(facts, ", "))
}
