// Package connect is a client of Spark Connect: the few messages that Tarn needs, as gRPC over the standard library's HTTP/2.
package connect

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// Client is safe for concurrent use, and must be closed.
type Client struct {
	Address
	// Patience is how long a dropped connection is tried again.
	Patience  time.Duration
	transport *http.Transport
}

// NewClient makes no request.
func NewClient(a Address) *Client {
	const dialling = 15 * time.Second
	t := &http.Transport{Protocols: &http.Protocols{}, DialContext: (&net.Dialer{Timeout: dialling}).DialContext, TLSHandshakeTimeout: dialling, DisableCompression: true}
	t.Protocols.SetHTTP2(a.TLS)
	t.Protocols.SetUnencryptedHTTP2(!a.TLS)
	return &Client{Address: a, Patience: time.Minute, transport: t}
}

// Close drops its connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Failure is the server's own answer.
type Failure struct {
	Code    int
	Message string
}

func (f *Failure) Error() string { return f.Message }

var errorClass = regexp.MustCompile(`\[([A-Z][A-Z0-9_.]{5,})\]`)

// Class returns Spark's name for the fault, such as UNRESOLVED_COLUMN.WITH_SUGGESTION, or "".
func (f *Failure) Class() string { return append(errorClass.FindStringSubmatch(f.Message), "", "")[1] }

// gRPC's statuses.
const cancelled, timedOut, permissionDenied, unavailable, unauthenticated = 1, 4, 7, 14, 16

// dropped is a fault of the connection, which says nothing of what the server has done.
type dropped struct{ error }

// mostBytes bounds one message.
const mostBytes = 1 << 30

// call visits each message of the answer. The server's refusal is a *Failure.
func (c *Client) call(ctx context.Context, method string, body message, visit func(message) error) error {
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	target := url.URL{Scheme: map[bool]string{false: "http", true: "https"}[c.TLS], Host: c.Host, Path: "/spark.connect.SparkConnectService/" + method}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(frame))
	if err != nil {
		return err
	}
	request.Header = c.Headers.Clone()
	request.Header.Set("Content-Type", "application/grpc")
	request.Header.Set("Te", "trailers")
	response, err := c.transport.RoundTrip(request)
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return errs.New(storage.ErrDenied, "%w; SSL_CERT_FILE names a file of other authorities", err)
	} else if err != nil {
		return dropped{err}
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return errDenied(response.Status)
	case status != http.StatusOK:
		return dropped{fmt.Errorf("it answers %s", response.Status)}
	}
	for {
		m, err := readFrame(response.Body)
		if errors.Is(err, io.EOF) {
			return statusOf(response)
		} else if err != nil {
			return dropped{err}
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

func readFrame(from io.Reader) (message, error) {
	var header [5]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if header[0] != 0 || size > mostBytes {
		return nil, errors.New("its answer is not Spark Connect's")
	}
	m := bytes.NewBuffer(make([]byte, 0, min(size, 16<<20)+bytes.MinRead))
	if _, err := io.CopyN(m, from, size); err != nil || !message(m.Bytes()).isWhole() {
		return nil, errors.New("its answer is cut off")
	}
	return m.Bytes(), nil
}

func errDenied(detail string) error {
	return errs.New(storage.ErrDenied, "it refuses the caller (%s); give a token as ;token=TOKEN or in %s", detail, TokenVariable)
}

func statusOf(response *http.Response) error {
	value := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	code, err := strconv.Atoi(value("Grpc-Status"))
	text, _ := url.PathUnescape(value("Grpc-Message"))
	switch failure := (&Failure{code, cmp.Or(text, value("Grpc-Message"), "gRPC's status "+value("Grpc-Status"))}); {
	case err != nil:
		return dropped{errors.New("its answer has no status")}
	case code == 0:
		return nil
	case code == unauthenticated || code == permissionDenied:
		return errDenied(failure.Message)
	case code == unavailable || (code == cancelled || code == timedOut) && failure.Class() == "" || failure.Class() == "INVALID_CURSOR.DISCONNECTED":
		return dropped{failure}
	default:
		return failure
	}
}
