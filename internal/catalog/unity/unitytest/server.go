// Package unitytest is a strict stand-in for a Unity Catalog server, written from its published API descriptions.
// It has one catalog. It refuses fields that they do not define, and checks much of what they leave to a client's honour.
package unitytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarn/tarn/storage"
)

// Root is the path of the APIs.
const Root = "/api/2.1/unity-catalog"

// Grant is the credentials for a folder.
type Grant struct {
	KeyID, Secret, Token string
	Expires              time.Time
}

// Options are those of a server.
type Options struct {
	// Catalog is the name of its catalog, and Storage the URL under which managed tables go.
	Catalog, Storage string
	// Open returns the store of a table's URL, in which the server checks the commits.
	Open func(url string) (storage.Store, error)
	// Admits judges a bearer token. Without it, all are admitted.
	Admits func(token string) bool
	// Vend gives S3 credentials for READ or READ_WRITE, or false to deny them.
	Vend func(url, operation string) (Grant, bool)
	// Maintenance is what it permits on managed tables, such as DATA_CLEANUP.
	Maintenance []string
	// NoDeltaAPI makes it like an older server.
	NoDeltaAPI bool
}

// Server is a running one.
type Server struct {
	URL string
	Options
	t testing.TB

	mu        sync.Mutex
	intercept Interceptor
	schemas   map[string]*schema
	staged    map[string]*table // by id
	endpoints []string
}

// Interceptor stands between a client and the server, which it calls by serve.
type Interceptor func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

type object = map[string]any

// failure is a refusal, with its code in the general API and in the Delta API.
type failure struct {
	status             int
	code, kind, reason string
}

func invalid(format string, args ...any) *failure {
	return &failure{http.StatusBadRequest, "INVALID_ARGUMENT", "InvalidParameterValueException", fmt.Sprintf(format, args...)}
}

type handler func(*http.Request) (any, *failure)

// Start returns one that stops with the test.
func Start(t testing.TB, o Options) *Server {
	s := &Server{Options: o, t: t, schemas: map[string]*schema{}, staged: map[string]*table{}}
	routes := s.generalRoutes()
	if !o.NoDeltaAPI {
		for endpoint, h := range s.deltaRoutes() {
			s.endpoints, routes[strings.Replace(endpoint, " ", " /delta", 1)] = append(s.endpoints, endpoint), h
		}
		routes["GET /delta/v1/config"] = s.config
	}
	mux := http.NewServeMux()
	for route, h := range routes {
		mux.Handle(strings.Replace(route, " ", " "+Root, 1), s.serving(h))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		if s.mu.Unlock(); intercept == nil {
			mux.ServeHTTP(w, r)
		} else {
			intercept(w, r, mux.ServeHTTP)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Intercept sets an interceptor, or none.
func (s *Server) Intercept(i Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = i
}

func (s *Server) serving(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var answer any
		var f *failure
		if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); s.Admits != nil && !s.Admits(token) {
			f = &failure{http.StatusUnauthorized, "UNAUTHENTICATED", "NotAuthorizedException", "Invalid token " + token}
		} else {
			answer, f = h(r)
		}
		w.Header().Set("Content-Type", "application/json")
		switch isDelta := strings.HasPrefix(r.URL.Path, Root+"/delta/"); {
		case f != nil && isDelta:
			answer = object{"error": object{"message": f.reason, "type": f.kind, "code": f.status}}
			w.WriteHeader(f.status)
		case f != nil:
			answer = object{"error_code": f.code, "message": f.reason}
			w.WriteHeader(f.status)
		case answer == nil:
			w.WriteHeader(http.StatusNoContent)
			return
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	}
}

// broken fails the test, for what a real server would not notice and no client may do.
func (s *Server) broken(format string, args ...any) *failure {
	s.t.Errorf("a client has broken the protocol: "+format, args...)
	return invalid(format, args...)
}

// decode refuses a body with an unknown field, or without a required one.
func decode(r *http.Request, target any, required ...string) *failure {
	var raw json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&raw); err != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return invalid("the body is not JSON")
	}
	return decodeValue(raw, target, required...)
}

func decodeValue(raw json.RawMessage, target any, required ...string) *failure {
	var fields object
	strict := json.NewDecoder(strings.NewReader(string(raw)))
	strict.DisallowUnknownFields()
	if err := strict.Decode(target); err != nil || json.Unmarshal(raw, &fields) != nil {
		return invalid("%s: %v", raw, err)
	}
	if i := slices.IndexFunc(required, func(name string) bool { return fields[name] == nil }); i >= 0 {
		return invalid("%s is required in %s", required[i], raw)
	}
	return nil
}
