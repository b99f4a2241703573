package tarn_test

import (
	"testing"
	"time"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestAPartitionThatDependsOnItsWritersZoneHidesNoRow(t *testing.T) {
	for _, generated := range []string{
		"TIMESTAMP GENERATED ALWAYS AS (d + INTERVAL 1 HOUR)",
		"INT GENERATED ALWAYS AS (hash(d + INTERVAL 1 HOUR))",
		"INT GENERATED ALWAYS AS (hash(d + (d - d) * 2))",
	} {
		f := created(t, "d DATE, p "+generated, "p")
		f.reopen(&tarn.Options{TimeZone: time.FixedZone("", 5*3600)}).append("d DATE", `[{"d":"2024-01-01"}]`)
		Equal(t, len(Must(f.read("d = DATE'2024-01-01'"))), 1)
	}
}
