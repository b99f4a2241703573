package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/input/cell"
	"github.com/tarn/tarn/internal/input/csv"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// jsonReader reads objects as rows.
type jsonReader struct {
	*Options
	encoding string
}

// eachRow calls visit, which must read it, when the decoder stands before a row. It returns the rows that fail.
func (r *jsonReader) eachRow(c *chunk, file string, in *jsontext.Decoder, visit func(line int64, raw []byte) error, after func() error) (bad []BadRow, _ error) {
	line, counted := c.line, 0
	var row bytes.Buffer
	for _, span := range c.spans {
		raw := c.text[span[0]:span[1]]
		line, counted, row = line+csv.CountLines(c.text[counted:span[0]]), span[0], *bytes.NewBuffer(raw)
		in.Reset(&row)
		err := errNoObject
		if raw[0] == '{' {
			err = visit(line, raw)
		}
		if err == nil {
			if err := after(); err != nil {
				return bad, err
			}
			continue
		}
		offset := in.InputOffset()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			offset, err = syntax.ByteOffset, errs.New(errs.ErrInvalid, "invalid JSON: %s", syntax.Err.Error())
		} else if errors.Is(err, io.EOF) {
			err = errs.New(errs.ErrInvalid, "invalid JSON: the row breaks off")
		}
		raw = bytes.TrimRight(raw, "\r")
		bad = append(bad, BadRow{File: file, Line: line + csv.CountLines(raw[:min(offset, int64(len(raw)))]), Raw: string(raw), Err: err})
		if r.OnBadRow == nil {
			break
		}
	}
	return bad, nil
}

var errNoObject = errs.New(errs.ErrSchema, "each row must be a JSON object")

func (r *jsonReader) describe() string { return "JSON in " + r.encoding }

// eachItem calls visit, which must read one value, for each member or element of the next value. The decoder
// must read from memory, where a name stays until the row is done.
func eachItem(in *jsontext.Decoder, visit func(name string) error) error {
	opening, err := in.ReadToken()
	isObject := opening.Kind() == '{'
	if in.StackDepth() > types.MaxDepth {
		return errs.New(errs.ErrUnsupported, "values nest more than %d deep", types.MaxDepth)
	}
	for kind := in.PeekKind(); err == nil && kind != '}' && kind != ']'; kind = in.PeekKind() {
		var name jsontext.Value
		if !isObject {
			err = visit("")
		} else if name, err = in.ReadValue(); err == nil {
			err = visit(unquote(name))
		}
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

func (r *jsonReader) inspect(ctx context.Context, src source) (_ *types.Type, into *shape, err error) {
	into = &shape{}
	r.encoding, err = eachChunk(ctx, src, r.Options, new(rowFinder).cut, func(c *chunk, emit func(*shape) error) error {
		n, found := &noter{at: cell.Example{File: src.name}, order: r.DateOrder}, &shape{}
		bad, _ := r.eachRow(c, src.name, &n.in, func(line int64, raw []byte) error {
			if n.at.Line = line; r.OnBadRow != nil && !jsontext.Value(raw).IsValid() { // it must leave no trace in the schema
				return nil
			}
			return n.note(found)
		}, func() error { return nil })
		if r.OnBadRow == nil && len(bad) > 0 {
			return r.reject(bad)
		}
		return emit(found)
	}, func(found *shape) error {
		if into.add(found); r.sampling && into.count >= hopefulLines {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	// A key may be absent from every row, and yet be a new column that the user has declared.
	for _, f := range r.Declared.Fields {
		if r.Table.Index(f.Name) < 0 && !protocol.SuppliesValues(f) {
			into.field(f.Name)
		}
	}
	r.warnOfEncoding(src, r.encoding)
	return nil, into, err
}

// maxKeys refuses objects whose keys are data, which would become that many columns.
const maxKeys = csv.MaxColumns

// noter adds JSON values to shapes.
type noter struct {
	in    jsontext.Decoder
	at    cell.Example
	order cell.Order
}

func (n *noter) note(s *shape) error {
	switch s.count++; n.in.PeekKind() {
	case '{':
		s.sawObject = true
		return eachItem(&n.in, func(name string) error {
			if _, known := s.byName[name]; !known && len(s.names) > maxKeys {
				return n.in.SkipValue() // fine for a declared MAP, and refused otherwise
			}
			return n.note(s.field(name))
		})
	case '[':
		s.sawArray, s.element = true, cmp.Or(s.element, &shape{})
		return eachItem(&n.in, func(string) error { return n.note(s.element) })
	}
	raw, err := n.in.ReadValue()
	switch raw.Kind() {
	case 't', 'f':
		s.NoteBoolean()
	case '"':
		n.at.Text = unquote(raw)
		s.NoteString(n.at, n.order)
	case '0':
		s.NoteNumber(columnar.AsString(raw))
	}
	return err
}

// unquote returns text that is valid as long as the string, which has been checked, is.
func unquote(raw jsontext.Value) string {
	if bytes.IndexByte(raw, '\\') < 0 {
		return columnar.AsString(raw[1 : len(raw)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, raw)
	return columnar.AsString(text)
}

func (r *jsonReader) read(ctx context.Context, src source, schema *types.Type) columnar.Stream {
	required := r.requiredColumns(schema)
	parse := func(c *chunk, emit func(parsed) error) error {
		rows, p := columnar.NewBuilder(schema), newJSONParser(r.Options)
		emitBatch := func(b columnar.Batch) error { return emit(parsed{Batch: b}) }
		appendRow := func(_ int64, raw []byte) error {
			if p.appendPlainRow(rows, required, raw) {
				return nil
			}
			return p.appendRow(rows, required)
		}
		bad, err := r.eachRow(c, src.name, &p.in, appendRow, func() error { return rows.EmitIfFull(emitBatch) })
		if err == nil && len(bad) > 0 {
			err = emit(parsed{findings: findings{bad: bad}})
		}
		if err != nil {
			return err
		}
		return rows.Emit(emitBatch)
	}
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		_, err := eachChunk(ctx, src, r.Options, new(rowFinder).cut, parse, func(p parsed) error {
			if err := r.reject(p.bad); err != nil || p.Rows == 0 {
				return err
			}
			return emit(p.Batch)
		})
		return err
	})
}
