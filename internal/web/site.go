// Package web serves read-only pages about tables and pipelines. They hold no script.
package web

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/progress"
)

//go:embed pages
var pages embed.FS

// Options say what a site shows.
type Options struct {
	// Paths are folders, URLs, catalogs and schemas. Nothing outside them is served.
	Paths    []string
	Catalogs *catalog.Catalogs
	// Config and Variables are for pipelines.
	Config    string
	Variables map[string]string
	// Tables must have a TimeZone.
	Tables tarn.Options
}

// Site is an http.Handler. It must be closed.
type Site struct {
	*lake
	routes    *http.ServeMux
	templates *template.Template
	exams     *exams
}

// New checks that the paths exist, and reads no table yet.
func New(ctx context.Context, o Options) (*Site, error) {
	l, err := openLake(ctx, o)
	if err != nil {
		return nil, err
	}
	s := &Site{lake: l, routes: http.NewServeMux(), exams: newExams()}
	s.templates = template.Must(template.New("").Funcs(formats(o.Tables.TimeZone)).ParseFS(pages, "pages/*.html"))
	s.route("/{$}", "index", s.index)
	s.route("/pipeline", "pipeline", s.pipeline)
	s.route("/table", "overview", s.onTable(overview))
	s.route("/table/history", "history", s.onTable(history))
	s.route("/table/rows", "rows", s.onTable(preview))
	s.route("/table/diff", "diff", s.onTable(difference))
	s.route("/table/files", "files", s.onTable(layout))
	s.route("/table/doctor", "doctor", s.onTable(s.exams.findings))
	s.route("/", "nothing", func(context.Context, *page) error { return errs.New(errs.ErrNotFound, "there is no such page") })
	s.routes.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pages, "pages/style.css") })
	return s, nil
}

// Close ends the work that pages have left running.
func (s *Site) Close() { s.exams.stop() }

// Serve answers requests until the context ends, which is no error.
func (s *Site) Serve(ctx context.Context, listener net.Listener) error {
	quiet := progress.With(ctx, nil)
	server := &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return quiet }}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// IsLoopback reports whether a host is this machine whatever a name server says.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	switch {
	case !IsLoopback((&url.URL{Host: r.Host}).Hostname()): // or a site could point its own name here, and read the answers
		http.Error(w, "tarn ui answers only to localhost and loopback addresses", http.StatusForbidden)
	case r.Header.Get("Sec-Fetch-Site") == "cross-site" && r.Header.Get("Sec-Fetch-Dest") != "document": // or it could time them
		http.Error(w, "tarn ui answers no other site's requests", http.StatusForbidden)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// page is one request, and what its template is given.
type page struct {
	Query url.Values
	Zone  *time.Location
	// View names the template, and Name the table or the pipeline.
	View, Name string
	IsTable    bool
	// Latest is the table's newest version, or -1.
	Latest int64
	// Data is nil if there is nothing to show but the problem.
	Data    any
	Problem string
	// Waiting has the browser ask again.
	Waiting bool
}

// Earlier returns the version that the page shows, unless that is the newest, so that its links keep to it.
func (p *page) Earlier() string {
	if version := p.Query.Get("version"); version != strconv.FormatInt(p.Latest, 10) {
		return version
	}
	return ""
}

func (s *Site) route(pattern, view string, fill func(context.Context, *page) error) {
	s.routes.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		p, status := &page{Query: query, Zone: s.Tables.TimeZone, View: view, Name: query.Get("name"), Latest: -1}, http.StatusOK
		if err != nil {
			err = errs.New(errs.ErrInvalid, "the address is malformed: %w", err)
		} else {
			err = fill(r.Context(), p)
		}
		if err != nil {
			p.Problem, status = err.Error(), statusOf(err)
		}
		var html bytes.Buffer
		if err := s.templates.ExecuteTemplate(&html, view, p); err != nil {
			http.Error(w, fmt.Sprint("the page could not be made: ", err), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = html.WriteTo(w) // a browser that has gone needs no answer
	})
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errOutside):
		return http.StatusForbidden
	case errors.Is(err, errs.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, errs.ErrInvalid), errors.Is(err, errs.ErrSchema), errors.Is(err, errs.ErrUnsupported):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}
