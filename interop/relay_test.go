//go:build interop

package interop_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

// relay passes connections on to a server, and can cut them.
type relay struct {
	address string
	// refuses says that new connections are cut at once.
	refuses atomic.Bool
	// after, if set, is called when a client has sent its text.
	text  string
	after func()

	mu   sync.Mutex
	open []net.Conn
}

func (r *relay) start(t *testing.T, server string, id *identity) *relay {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	if r.address = listener.Addr().String(); id != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{Must(tls.LoadX509KeyPair(id.certificate, id.key))}, NextProtos: []string{"h2"}})
	}
	t.Cleanup(func() { Check(listener.Close()); r.cut() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream := Must(net.Dial("tcp", server))
			r.mu.Lock()
			r.open = append(r.open, client, upstream)
			r.mu.Unlock()
			if r.refuses.Load() {
				r.cut()
			}
			pass := func(to io.Writer, from net.Conn) {
				_, _ = io.Copy(to, from)
				_, _ = client.Close(), upstream.Close()
			}
			go pass(io.MultiWriter(upstream, r), client)
			go pass(client, upstream)
		}
	}()
	return r
}

func (r *relay) Write(sent []byte) (int, error) {
	if r.after != nil && bytes.Contains(sent, []byte(r.text)) {
		go r.after()
	}
	return len(sent), nil
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, connection := range r.open {
		_ = connection.Close()
	}
	r.open = nil
}

func (r *relay) flag(parameters ...string) string {
	return cluster{address: r.address}.flag(parameters...)
}
