package txn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tarn/tarn/internal/errs"
)

// A change that keeps losing is tried leastAttempts times, and up to mostAttempts while that has taken little time.
const (
	leastAttempts, mostAttempts = 10, 100
	patience                    = 2 * time.Minute
	longestPause                = 5 * time.Second
)

// UntilWon makes a change again for as long as it meets a conflict, within those bounds.
func UntilWon(ctx context.Context, change func() error) error {
	for attempt, begun := 1, time.Now(); ; attempt++ {
		started := time.Now()
		err := change()
		if !errors.Is(err, errs.ErrConflict) {
			return err
		}
		if attempt == mostAttempts || attempt >= leastAttempts && time.Since(begun) > patience {
			return fmt.Errorf("lost to other writers %d times; at last, %w", attempt, err)
		}
		// Rivals fall out of step only by pauses that are about as long as their work.
		select {
		case <-time.After(rand.N(1 + min(time.Since(started)*time.Duration(min(attempt, 8)), longestPause))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
