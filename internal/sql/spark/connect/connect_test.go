package connect

import (
	"context"
	"encoding/binary"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestAddresses(t *testing.T) {
	t.Setenv(TokenVariable, "")
	for text, want := range map[string]string{
		"sc://spark":                              "spark:15002 false ",
		"sc://[::1]:1/;token=a%3Bb":               "[::1]:1 false Bearer a;b",
		"sc://localhost/;use_ssl=true;token=a":    "localhost:15002 true Bearer a",
		"sc://spark:443/;use_ssl=false;token=a==": "spark:443 true Bearer a==",
	} {
		a := Must(ParseAddress(text))
		Equal(t, a.Host+map[bool]string{true: " true ", false: " false "}[a.TLS]+a.Headers.Get("Authorization"), want)
	}
	for _, text := range []string{"spark://h/;token=secret", "sc://", "sc://me:secret@h", "sc://h/secret", "sc://h?token=secret", "sc://h:secret", "sc://h/;secret", "sc://h/;use_ssl=secret", "sc://h/;token=%secret"} {
		_, err := ParseAddress(text)
		if WantError(t, err, errs.ErrInvalid); strings.Contains(err.Error(), "secret") {
			t.Error(err)
		}
	}
}

// script answers each call of ExecutePlan or ReattachExecute by its next step, and notes them all.
type script struct {
	mu          sync.Mutex
	steps       []func(http.ResponseWriter)
	calls       []string
	interrupted chan struct{}
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, method := Must(readFrame(r.Body)), path.Base(r.URL.Path)
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	s.mu.Lock()
	step := func(http.ResponseWriter) {}
	switch method {
	case "ReattachExecute":
		method += " " + string(request.get(5))
		fallthrough
	case "ExecutePlan":
		if s.calls, step = append(s.calls, method), s.steps[0]; len(s.steps) > 1 {
			s.steps = s.steps[1:]
		}
	case "Interrupt":
		select {
		case s.interrupted <- struct{}{}:
		default:
		}
	}
	s.mu.Unlock()
	step(w)
}

func send(w http.ResponseWriter, m message) {
	Must(w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(m))), m...)))
	w.(http.Flusher).Flush()
}

func rows(id string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) { send(w, message{}.text(13, id).part(2, message{}.text(2, id))) }
}

func complete(w http.ResponseWriter) { send(w, message{}.text(13, "end").part(14, nil)) }

func drop(http.ResponseWriter) { panic(http.ErrAbortHandler) }

func refuse(text string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "13")
		w.Header().Set(http.TrailerPrefix+"Grpc-Message", url.PathEscape(text))
	}
}

func (s *script) run(ctx context.Context, t *testing.T) (got string, err error) {
	server := httptest.NewUnstartedServer(s)
	server.Config.Protocols = &http.Protocols{}
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	t.Setenv(TokenVariable, "")
	client := NewClient(Must(ParseAddress("sc://" + server.Listener.Addr().String())))
	defer client.Close()
	client.Patience = 100 * time.Millisecond
	err = client.NewSession().Execute(ctx, Command("DELETE FROM t"), Listener{Rows: func(data []byte) error { got += string(data); return nil }})
	return got, err
}

func TestAPlanIsSentOnceAndItsAnswersComeOnce(t *testing.T) {
	s := &script{steps: []func(http.ResponseWriter){rows("a"), func(w http.ResponseWriter) { rows("b")(w); time.Sleep(20 * time.Millisecond); drop(w) }, complete}}
	Equal(t, Must(s.run(t.Context(), t)), "ab")
	Equal(t, s.calls, []string{"ExecutePlan", "ReattachExecute a", "ReattachExecute b"})
}

func TestOnlyTheServerCanSayThatAPlanHasFailed(t *testing.T) {
	const unknown = "[INVALID_HANDLE.OPERATION_NOT_FOUND] 50% é"
	for _, c := range []struct {
		steps  []func(http.ResponseWriter)
		isLost bool
	}{
		{[]func(http.ResponseWriter){drop}, true},
		{[]func(http.ResponseWriter){drop, refuse(unknown)}, true},
		{[]func(http.ResponseWriter){rows("a"), refuse("[INVALID_CURSOR.POSITION_NOT_AVAILABLE]")}, true},
		{[]func(http.ResponseWriter){func(w http.ResponseWriter) { send(w, message{0xff}) }}, true},
		{[]func(http.ResponseWriter){rows("a"), refuse(unknown)}, false},
	} {
		_, err := (&script{steps: c.steps}).run(t.Context(), t)
		if Equal(t, errors.Is(err, ErrLost), c.isLost); !c.isLost {
			Equal(t, err.Error(), unknown)
		}
	}
}

func TestAnInterruptWaitsForThePlansEnd(t *testing.T) {
	for _, finishes := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		s := &script{interrupted: make(chan struct{}, 1)}
		s.steps = append(s.steps, func(w http.ResponseWriter) {
			cancel()
			<-s.interrupted
			map[bool]func(http.ResponseWriter){false: refuse("[OPERATION_CANCELED]"), true: complete}[finishes](w)
		})
		_, err := s.run(ctx, t)
		Equal(t, err, map[bool]error{false: context.Canceled}[finishes])
	}
}
