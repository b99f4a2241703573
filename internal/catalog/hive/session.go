package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn/tarn/internal/errs"
)

const dialTimeout, callTimeout = 10 * time.Second, 2 * time.Minute

// strict refuses at once what is not Thrift, whose first bytes would otherwise be taken for a length.
var strict = &thrift.TConfiguration{TBinaryStrictRead: new(true)}

// session is a connection for one operation, so that none is left open or goes stale between them.
type session struct {
	net.Conn
	address  string
	protocol *thrift.TBinaryProtocol
	sequence int32
}

// connect uses the first server that answers.
func (c *client) connect(ctx context.Context) (*session, error) {
	var problems []string
	for _, address := range c.addresses {
		s, err := c.greet(ctx, address)
		if err == nil || ctx.Err() != nil {
			return s, err
		}
		problems = append(problems, err.Error())
	}
	return nil, errors.New(strings.Join(problems, "; "))
}

func (c *client) greet(ctx context.Context, address string) (*session, error) {
	connection, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("the metastore cannot be reached: %w", err)
	}
	s := &session{Conn: connection, address: address, protocol: thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(connection), strict)}
	_, err = s.call(ctx, "set_ugi", record{1: c.user, 2: listOf[string](thrift.STRING)}, nil)
	if _, answered := errors.AsType[*refusal](err); err == nil || answered { // a server need not care who calls
		return s, nil
	}
	s.Close()
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		err = fmt.Errorf("%w; Tarn speaks plain Thrift, without Kerberos, TLS or HTTP", err)
	}
	return nil, err
}

// call makes one on a connection of its own.
func (c *client) call(ctx context.Context, method string, arguments record, meanings throws) (record, error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.call(ctx, method, arguments, meanings)
}

// throws gives the meanings of a method's exceptions, by their ids in hive_metastore.thrift.
type throws map[int16]error

// refusal is any other exception.
type refusal struct{ method, message string }

// Error leaves out the stack trace.
func (r *refusal) Error() string {
	message, _, _ := strings.Cut(r.message, "\n")
	return fmt.Sprintf("the metastore refused %s: %s", r.method, cmp.Or(message, "it gave no reason"))
}

// says reports whether an error is a refusal with some words, which for many causes is all that tells them apart.
func says(err error, words string) bool {
	r, answered := errors.AsType[*refusal](err)
	return answered && strings.Contains(r.message, words)
}

// call returns a record that has the result, if there is one, as its field 0.
func (s *session) call(ctx context.Context, method string, arguments record, meanings throws) (record, error) {
	if err := cmp.Or(ctx.Err(), s.SetDeadline(time.Now().Add(callTimeout))); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { s.Close() })()
	// Given a deadline, Thrift's reader would go on trying after the connection's own.
	kind, answer, err := s.exchange(context.WithoutCancel(ctx), method, arguments)
	if err != nil {
		s.Close() // the rest of this answer must not pass for the next
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the metastore at %s gave no answer to %s: %w", s.address, method, err))
	}
	if kind == thrift.EXCEPTION {
		const unknownMethod = 1
		if err = refusalOf(method, answer); field[int32](answer, 2) == unknownMethod {
			err = errs.New(errs.ErrUnsupported, "%w; Tarn needs a Hive Metastore from 2.3 to 4", err)
		}
		return nil, err
	}
	for id := range answer {
		if id != 0 {
			return nil, cmp.Or(meanings[id], refusalOf(method, field[record](answer, id)))
		}
	}
	return answer, nil
}

func refusalOf(method string, exception record) error {
	return &refusal{method, field[string](exception, 1)}
}

func (s *session) exchange(ctx context.Context, method string, arguments record) (thrift.TMessageType, record, error) {
	p := s.protocol
	s.sequence++
	if err := cmp.Or(p.WriteMessageBegin(ctx, method, thrift.CALL, s.sequence), encode(ctx, p, arguments), p.Flush(ctx)); err != nil {
		return 0, nil, err
	}
	name, kind, sequence, err := p.ReadMessageBegin(ctx)
	if err != nil {
		return 0, nil, err
	}
	if name != method || sequence != s.sequence || kind != thrift.REPLY && kind != thrift.EXCEPTION {
		return 0, nil, errors.New("it answered another call")
	}
	answer, err := decodeRecord(ctx, p, 0)
	return kind, answer, err
}
