package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protowire"
)

// Session has settings and views on the server. It runs one plan at a time, and must be released.
type Session struct {
	client *Client
	id     string
	// serverID is sent back with each request, so that a server that has started anew refuses it. It would lack the settings.
	serverID atomic.Pointer[string]
}

// NewSession makes no request.
func (c *Client) NewSession() *Session { return &Session{client: c, id: uuid.NewString()} }

// request starts one. Each kind has the server's id in another field, or has none.
func (s *Session) request(serverField protowire.Number) message {
	m := message{}.text(1, s.id).part(2, message{}.text(1, s.client.User))
	if id := s.serverID.Load(); id != nil && serverField > 0 {
		m = m.text(serverField, *id)
	}
	return m
}

// Set changes some settings, and resets those whose value is "".
func (s *Session) Set(ctx context.Context, settings map[string]string) error {
	var set, unset message
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if settings[key] == "" {
			unset = unset.text(1, key)
		} else {
			set = set.part(1, pair(key, settings[key]))
		}
	}
	for field, operation := range map[protowire.Number]message{1: set, 6: unset} {
		if operation == nil {
			continue
		}
		if err := s.configure(ctx, message{}.part(field, operation)); err != nil {
			return err
		}
	}
	return nil
}

// configure can be repeated. A server that has never answered gets no second try, since its address is more likely wrong.
func (s *Session) configure(ctx context.Context, operation message) error {
	for begun := time.Now(); ; {
		bounded, cancel := context.WithTimeout(ctx, s.client.Patience+briefly)
		err := s.client.call(bounded, "Config", s.request(8).part(3, operation), func(answer message) error {
			s.serverID.Store(new(string(answer.get(4))))
			return nil
		})
		cancel()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !errors.As(err, new(dropped)):
			return err
		case s.serverID.Load() == nil && !s.client.TLS:
			return fmt.Errorf("it cannot be reached, or needs ;use_ssl=true: %w", err)
		case s.serverID.Load() == nil || time.Since(begun) > s.client.Patience:
			return fmt.Errorf("it cannot be reached: %w", err)
		}
		sleep(ctx, pause)
	}
}

// briefly is how long a request may take that only tidies up.
const briefly, pause = 5 * time.Second, 250 * time.Millisecond

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// tell makes a request that the server's own time-outs make up for if it fails.
func (s *Session) tell(ctx context.Context, method string, request message) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), briefly)
	defer cancel()
	_ = s.client.call(ctx, method, request, func(message) error { return nil })
}

// Release frees the session's views.
func (s *Session) Release(ctx context.Context) {
	if s.serverID.Load() != nil {
		s.tell(ctx, "ReleaseSession", s.request(0))
	}
}
