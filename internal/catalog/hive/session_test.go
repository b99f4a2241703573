package hive

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

// listen returns the client of a server.
func listen(t *testing.T, serve func(net.Conn)) *client {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	var running sync.WaitGroup
	running.Go(func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			running.Go(func() {
				defer connection.Close()
				serve(connection)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return &client{addresses: []string{listener.Addr().String()}, user: "tester"}
}

// scripted answers each call but the greeting. No answer means that it has no such method.
func scripted(t *testing.T, answer func(method string, arguments record) record) *client {
	ctx := context.Background()
	var oneAtATime sync.Mutex
	return listen(t, func(connection net.Conn) {
		for p := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(connection), nil); ; {
			method, _, sequence, err := p.ReadMessageBegin(ctx)
			if err != nil {
				return
			}
			kind, arguments, result := thrift.REPLY, Must(decodeRecord(ctx, p, 0)), record{}
			if method != "set_ugi" {
				oneAtATime.Lock()
				result = answer(method, arguments)
				oneAtATime.Unlock()
			}
			if result == nil {
				kind, result = thrift.EXCEPTION, record{1: "Invalid method name", 2: int32(thrift.UNKNOWN_METHOD)}
			}
			if errors.Join(p.WriteMessageBegin(ctx, method, kind, sequence), encode(ctx, p, result), p.Flush(ctx)) != nil {
				return
			}
		}
	})
}

func TestARecordIsWrittenBackAsItWasRead(t *testing.T) {
	// The bytes follow Thrift's specification: a type, an id and a value for each field.
	const wire = "\x02\x00\x01\x01" + "\x03\x00\x02\xff" + "\x06\x00\x03\x01\x00" + "\x0a\x00\x04\x00\x00\x00\x00\x00\x00\x00\x07" +
		"\x04\x00\x05\x3f\xf8\x00\x00\x00\x00\x00\x00" + "\x0e\x00\x06\x0b\x00\x00\x00\x01\x00\x00\x00\x02hi" +
		"\x0d\x01\x00\x0f\x0c\x00\x00\x00\x01" + "\x08\x00\x00\x00\x00" + "\x08\x00\x01\x00\x00\x00\x09\x00" + "\x00"
	buffer := thrift.NewTMemoryBuffer()
	p := thrift.NewTBinaryProtocolConf(buffer, nil)
	for length := range len(wire) {
		buffer.WriteString(wire[:length])
		_, err := decodeRecord(t.Context(), p, 0)
		WantError(t, err, nil)
		buffer.Reset()
	}
	buffer.WriteString(wire)
	r := Must(decodeRecord(t.Context(), p, 0))
	Equal(t, r, record{
		1: true, 2: int8(-1), 3: int16(256), 4: int64(7), 5: 1.5, 6: collection{kind: thrift.SET, element: thrift.STRING, items: []any{"hi"}},
		256: collection{thrift.MAP, thrift.LIST, thrift.STRUCT, []any{listOf[int32](thrift.I32), record{1: int32(9)}}},
	})
	Check(encode(t.Context(), p, r))
	Equal(t, buffer.String(), wire)
}

func TestServersOfOtherKindsAreNamed(t *testing.T) {
	hangsUp := listen(t, func(connection net.Conn) { _, _ = connection.Read(make([]byte, 1000)) })
	_, err := hangsUp.Schemas(t.Context())
	WantError(t, err, nil, hangsUp.addresses[0], "Kerberos")
	_, err = listen(t, func(connection net.Conn) {
		_, _ = io.WriteString(connection, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, connection)
	}).Schemas(t.Context())
	WantError(t, err, nil, "gave no answer", "version")

	old := scripted(t, func(method string, _ record) record {
		return map[string]record{"get_all_databases": {0: listOf(thrift.STRING, "a")}, "drop_table": {2: record{1: "denied\n\tat a.b"}}}[method]
	})
	old.addresses = slices.Concat(hangsUp.addresses, old.addresses)
	Equal(t, Must(old.Schemas(t.Context())), []string{"a"})
	Equal(t, old.Drop(t.Context(), "s", "t").Error(), "the metastore refused drop_table: denied")
	_, err = old.Table(t.Context(), "s", "t")
	WantError(t, err, errs.ErrUnsupported, "2.3")
}

func TestASilentServerDoesNotOutlastTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := listen(t, func(connection net.Conn) { _, _ = io.Copy(io.Discard, connection) }).Schemas(ctx)
	WantError(t, err, context.DeadlineExceeded)
}

func TestAPointerMovesUnderTheLockAndOnACondition(t *testing.T) {
	var calls []string
	var written record
	var whileWaiting func()
	var outcome record
	pointer, onDerby := "v1", false
	c := scripted(t, func(method string, arguments record) record {
		switch calls = append(calls, method); method {
		case "get_table_req":
			return record{0: record{1: record{tableParameters: mapOf(map[string]string{"metadata_location": pointer}), 99: "newer"}}}
		case "lock":
			return record{0: record{1: int64(7), 2: int32(2)}}
		case "check_lock":
			if whileWaiting == nil {
				return record{0: record{1: int64(7), 2: int32(1)}}
			}
			whileWaiting()
			whileWaiting = nil
			return record{0: record{1: int64(7), 2: int32(2)}}
		case "alter_table_with_environment_context":
			if written = arguments; onDerby && field[record](arguments, 4).texts(1)["expected_parameter_key"] != "" {
				return record{2: record{1: "JDODataStoreException\nRoot cause: Comparisons between 'CLOB (UCS_BASIC)' and 'CLOB (UCS_BASIC)' are not supported."}}
			}
			return outcome
		}
		return record{}
	})
	move := func(ctx context.Context) error {
		calls = nil
		return c.Alter(ctx, "s", "t", func(t *metastore.Table) (bool, error) {
			if t.Parameters["metadata_location"] != "v1" {
				return false, errs.ErrExists
			}
			t.Parameters["metadata_location"] = "v2"
			return true, nil
		})
	}
	whileWaiting, outcome = func() {}, record{}
	Check(move(t.Context()))
	Equal(t, calls, []string{"get_table_req", "lock", "check_lock", "check_lock", "get_table_req", "alter_table_with_environment_context", "unlock"})
	Equal(t, field[record](written, 4).texts(1), map[string]string{"DO_NOT_UPDATE_STATS": "true", "expected_parameter_key": "metadata_location", "expected_parameter_value": "v1"})
	Equal(t, field[record](written, 3)[99], any("newer"))

	onDerby = true
	Check(move(t.Context()))
	Equal(t, calls[len(calls)-3:], []string{"alter_table_with_environment_context", "alter_table_with_environment_context", "unlock"})

	onDerby, outcome = false, record{2: record{1: "The table has been modified. The parameter value for key 'metadata_location' is different"}}
	WantError(t, move(t.Context()), errs.ErrConflict)

	whileWaiting = func() { pointer = "theirs" }
	WantError(t, move(t.Context()), errs.ErrExists)
	Equal(t, calls[4:], []string{"get_table_req", "unlock"})

	ctx, cancel := context.WithCancel(t.Context())
	whileWaiting, pointer = cancel, "v1"
	WantError(t, move(ctx), context.Canceled)
	Equal(t, calls[len(calls)-1], "unlock")
}
