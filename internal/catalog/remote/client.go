// Package remote makes the requests of catalogs that speak JSON over HTTP, with their tokens, retries and errors.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/objectstore"
)

// FirstPause is the wait before a second try.
const FirstPause = 100 * time.Millisecond

const (
	attempts       = 4
	longestPause   = 30 * time.Second
	requestTimeout = time.Minute
	largestAnswer  = 64 << 20
)

// Client makes the requests of one catalog.
type Client struct {
	Settings catalog.Settings
	root     string
	http     *http.Client
	// tokens is nil unless there is a credential to exchange for them.
	tokens *Lease[string]
}

// NewClient takes the URL that requests' paths follow.
func NewClient(s catalog.Settings, root string) (*Client, error) {
	s.Token, s.Credential = strings.TrimSpace(s.Token), strings.TrimSpace(s.Credential)
	c := &Client{Settings: s, root: root, http: objectstore.NewHTTPClient()}
	c.http.Timeout = requestTimeout
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // a token goes only where it was meant to
	switch {
	case strings.ContainsFunc(s.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errs.New(errs.ErrInvalid, "its token has a space, a line break or a character that is not ASCII")
	case s.Credential == "":
	case s.Token != "":
		return nil, errs.New(errs.ErrInvalid, "it has both a token and a credential; keep one")
	case s.TokenURL == "" || !strings.Contains(s.Credential, ":"):
		return nil, errs.New(errs.ErrInvalid, "a credential is like ID:SECRET, and needs a token_url")
	default:
		c.tokens = NewLease(c.exchange)
	}
	return c, nil
}

// Request has its body as JSON.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         map[string]any
	// Once says that a second try could report the effect of the first as a failure.
	Once bool
}

// unclear marks the failure of a request that may have taken effect.
type unclear struct{ error }

func (u unclear) Unwrap() error { return u.error }

// IsUnclear reports whether a request that has failed may have taken effect.
func IsUnclear(err error) bool {
	_, is := errors.AsType[unclear](err)
	return is
}

// Call tries again while a failure may pass. It decodes the answer into a target that is not nil.
func (c *Client) Call(ctx context.Context, r Request, target any) (err error) {
	doubt, renewed := false, false
	for attempt := 1; ; attempt++ {
		var sent bool
		if sent, err = c.send(ctx, r, target); err == nil {
			return nil
		}
		refused, isRefusal := errors.AsType[*Refusal](err)
		again, pause := ctx.Err() == nil && isNetwork(err), FirstPause<<(attempt-1)
		if doubt = doubt || sent && (!isRefusal || refused.Status >= http.StatusInternalServerError); isRefusal {
			again, pause = refused.mayPass(), max(pause, min(refused.retryAfter, longestPause))
			if refused.Status == http.StatusUnauthorized && sent && c.tokens != nil && !renewed {
				again, pause, renewed = true, 0, true
			}
		}
		if !again || attempt == attempts || doubt && r.Once || !Sleep(ctx, pause) {
			break
		}
	}
	if doubt {
		return unclear{err}
	}
	return err
}

// networkError is a request that got no whole answer.
type networkError struct{ error }

func (n networkError) Unwrap() error { return n.error }

func isNetwork(err error) bool {
	_, is := errors.AsType[networkError](err)
	return is
}

// Sleep waits a little longer than a pause, and reports whether the context has lasted.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause + rand.N(pause/2+1)):
		return true
	case <-ctx.Done():
		return false
	}
}

// send reports whether the request may have reached the server.
func (c *Client) send(ctx context.Context, r Request, target any) (sent bool, err error) {
	var body []byte
	if r.Body != nil {
		if body, err = json.Marshal(r.Body); err != nil {
			return false, errs.New(errs.ErrInvalid, "the request cannot be encoded: %w", err)
		}
	}
	out, err := http.NewRequestWithContext(ctx, r.Method, c.root+r.Path, bytes.NewReader(body))
	token := c.Settings.Token
	if err == nil && c.tokens != nil {
		token, err = c.tokens.Get(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return false, err
	}
	if out.URL.RawQuery = r.Query.Encode(); token != "" {
		out.Header.Set("Authorization", "Bearer "+token)
	}
	if r.Body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	err = c.roundTrip(out, target, token)
	if refused, is := errors.AsType[*Refusal](err); is && refused.Status == http.StatusUnauthorized {
		if err = fmt.Errorf("%w; check the catalog's token or credential", err); c.tokens != nil {
			c.tokens.Discard(ctx, token)
		}
	}
	failure, is := errors.AsType[*net.OpError](err)
	return !is || failure.Op != "dial", err
}

// roundTrip keeps a secret, and those of the settings, out of its errors.
func (c *Client) roundTrip(out *http.Request, target any, secret string) error {
	out.Header.Set("User-Agent", "Tarn")
	var body []byte
	answer, err := c.http.Do(out)
	if err == nil {
		defer answer.Body.Close()
		body, err = io.ReadAll(io.LimitReader(answer.Body, largestAnswer))
	}
	switch {
	case err != nil:
		return networkError{fmt.Errorf("no answer from %s: %w", out.URL.Host, objectstore.WithoutURL(err))}
	case answer.StatusCode >= http.StatusMultipleChoices:
		_, clientSecret, _ := strings.Cut(c.Settings.Credential, ":")
		return readRefusal(out.URL, answer, body, secret, clientSecret, url.QueryEscape(clientSecret))
	case target != nil && json.Unmarshal(body, target) != nil: // the decoder's error may quote credentials
		return fmt.Errorf("the answer of %s%s is not the JSON that was expected", out.URL.Host, out.URL.Path)
	}
	return nil
}

// exchange gets a token by OAuth's client credentials grant.
func (c *Client) exchange(ctx context.Context) (token string, expires time.Time, err error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	if c.Settings.Scope != "" {
		form.Set("scope", c.Settings.Scope)
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Settings.TokenURL, strings.NewReader(form.Encode()))
	if err != nil {
		return "", expires, err
	}
	id, secret, _ := strings.Cut(c.Settings.Credential, ":")
	out.SetBasicAuth(url.QueryEscape(id), url.QueryEscape(secret))
	out.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	var answer struct {
		Token   string `json:"access_token"`
		Seconds int64  `json:"expires_in"`
	}
	if err = c.roundTrip(out, &answer, strings.TrimPrefix(out.Header.Get("Authorization"), "Basic ")); err == nil && answer.Token == "" {
		err = errors.New("the answer has none")
	}
	if err != nil {
		return "", expires, fmt.Errorf("getting a token for the credential: %w", err)
	}
	if answer.Seconds > 0 {
		expires = time.Now().Add(time.Duration(answer.Seconds) * time.Second)
	}
	return answer.Token, expires, nil
}
