package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// jsonReader reads objects as rows: one after another, as in JSON Lines, or in an array.
type jsonReader struct{ Options }

// eachRow calls visit, which must read it, when the decoder stands before a row.
// It calls after, whose errors are not the file's, when the row is read.
func (jsonReader) eachRow(ctx context.Context, src source, in *jsontext.Decoder, visit, after func() error) error {
	return src.use(func(content *io.SectionReader) error {
		buffered, start := bufio.NewReaderSize(content, 256<<10), 0
		if head, _ := buffered.Peek(len(byteOrderMark)); string(head) == byteOrderMark {
			start, _ = buffered.Discard(len(head))
		}
		in.Reset(buffered)
		for rows := 0; ; rows++ {
			var err error
			switch kind := in.PeekKind(); {
			case rows%rowsPerContextCheck == 0 && ctx.Err() != nil:
				return ctx.Err()
			case kind == '{':
				err = visit()
			case kind == '[' && in.StackDepth() == 0, kind == ']', kind == 0:
				if _, err = in.ReadToken(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
					return nil
				}
			default:
				_, err = in.ReadToken()
				err = cmp.Or(err, errs.New(errs.ErrSchema, "each row must be a JSON object"))
			}
			if err != nil {
				return locate(content, int64(start), in, err)
			}
			if err := after(); err != nil {
				return err
			}
		}
	})
}

// locate adds the line to an error.
func locate(content io.ReaderAt, start int64, in *jsontext.Decoder, err error) error {
	offset := in.InputOffset()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, errs.New(errs.ErrInvalid, "invalid JSON: %s", syntax.Err.Error())
	}
	line, before := 1, bufio.NewReader(io.NewSectionReader(content, start, offset))
	for c, readErr := before.ReadByte(); readErr == nil; c, readErr = before.ReadByte() {
		if c == '\n' {
			line++
		}
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// eachItem calls visit, which must read one value, for each member or element of the next value.
func eachItem(in *jsontext.Decoder, visit func(name string) error) error {
	opening, err := in.ReadToken()
	isObject := opening.Kind() == '{'
	if in.StackDepth() > types.MaxDepth {
		return errs.New(errs.ErrUnsupported, "values nest more than %d deep", types.MaxDepth)
	}
	for kind := in.PeekKind(); err == nil && kind != '}' && kind != ']'; kind = in.PeekKind() {
		var name jsontext.Token
		if !isObject {
			err = visit("")
		} else if name, err = in.ReadToken(); err == nil {
			err = visit(name.String())
		}
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

func (r jsonReader) inspect(ctx context.Context, src source, into *shape) (*types.Type, error) {
	var in jsontext.Decoder
	err := r.eachRow(ctx, src, &in, func() error { return into.noteJSON(&in) }, func() error { return nil })
	// A key may be absent from every row, and yet be a new column that the user has declared.
	for _, f := range r.Declared.Fields {
		if r.Table.Index(f.Name) < 0 && !protocol.SuppliesValues(f) {
			into.field(f.Name)
		}
	}
	return nil, err
}

// maxKeys refuses objects whose keys are data, which would become that many columns.
const maxKeys = 10_000

func (s *shape) noteJSON(in *jsontext.Decoder) error {
	switch s.count++; in.PeekKind() {
	case '{':
		s.seen |= sawObject
		return eachItem(in, func(name string) error {
			if len(s.names) > maxKeys {
				return in.SkipValue() // fine for a declared MAP, and refused otherwise
			}
			return s.field(name).noteJSON(in)
		})
	case '[':
		if s.seen |= sawArray; s.element == nil {
			s.element = &shape{}
		}
		return eachItem(in, func(string) error { return s.element.noteJSON(in) })
	}
	token, err := in.ReadToken()
	switch token.Kind() {
	case 't', 'f':
		s.seen |= sawBoolean
	case '"':
		s.noteString(token.String())
	case '0':
		if n, ok := literal.ParseNumber(token.String()); ok {
			s.noteNumber(token.String(), n)
		} else {
			s.seen |= sawText
		}
	}
	return err
}

func (r jsonReader) read(ctx context.Context, src source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		rows, p, required := columnar.NewBuilder(schema), newJSONParser(r.Zone), r.requiredColumns(schema)
		appendRow := func() error {
			if err := p.appendValue(rows); err != nil {
				return err
			}
			return checkRequired(rows, required)
		}
		err := r.eachRow(ctx, src, &p.in, appendRow, func() error { return rows.EmitIfFull(emit) })
		if err != nil {
			return err
		}
		return rows.Emit(emit)
	})
}
