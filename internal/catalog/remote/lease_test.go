package remote

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestALeaseOutlastsAnOutageUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var outage error
		fetches, life := 0, time.Hour
		l := NewLease(func(context.Context) (int, time.Time, error) {
			fetches++
			return fetches, time.Now().Add(life), outage
		})
		after := func(pause time.Duration) (int, error) {
			time.Sleep(pause)
			return l.Get(t.Context())
		}
		Equal(t, Must(after(0)), 1)
		Equal(t, Must(after(54*time.Minute)), 1)
		Equal(t, Must(after(2*time.Minute)), 2)

		outage = errors.New("down")
		Equal(t, Must(after(56*time.Minute)), 2)
		Equal(t, Must(after(time.Second)), 2)
		Equal(t, fetches, 3) // not each request waits for the catalog
		_, err := after(4 * time.Minute)
		WantError(t, err, outage)

		outage, life = nil, -time.Hour // our clock is ahead
		Equal(t, Must(after(0)), 5)
		Equal(t, Must(after(time.Second)), 5)
		l.Discard(t.Context(), 2)
		Equal(t, Must(after(0)), 5)
		l.Discard(t.Context(), 5)
		Equal(t, Must(after(0)), 6)
	})
}
