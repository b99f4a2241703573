package input

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

type csvReader struct {
	Options
	known *types.Type
}

// csvFile is a file whose header has been read.
type csvFile struct {
	*csvScanner
	header []string
}

func (r csvReader) use(src source, f func(csvFile) error) error {
	return src.use(func(content *io.SectionReader) error {
		file := csvFile{csvScanner: newCSVScanner(content, r.Delimiter)}
		err := file.scan()
		for err == nil && file.isBlank() {
			err = file.scan()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var columns []types.Field
		for i := range file.ends {
			name := strings.Clone(strings.TrimSpace(file.field(i)))
			file.header, columns = append(file.header, name), append(columns, types.Column(name, types.Of(types.String)))
		}
		if err := types.StructOf(columns...).CheckNames(); err != nil {
			return fmt.Errorf("line %d, which must be the header: %w", file.line, err)
		}
		return f(file)
	})
}

// rowsPerContextCheck keeps cancellation prompt and cheap.
const rowsPerContextCheck = 4096

// eachRow visits every record below the header. A blank line is none, unless there is only one column.
func (f csvFile) eachRow(ctx context.Context, visit func() error) error {
	for rows := 0; ; rows++ {
		err := f.scan()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case rows%rowsPerContextCheck == 0 && ctx.Err() != nil:
			err = ctx.Err()
		case len(f.ends) == len(f.header):
			err = visit()
		case len(f.ends) == 1 && !f.quoted[0] && strings.TrimSpace(f.field(0)) == "":
		case len(f.header) == 1:
			err = f.fail("this row has %d fields, but the header has one; the first line must be the header, and a value with a %q needs quotes", len(f.ends), f.delimiter)
		default:
			err = f.fail("the header has %d fields, but this row has %d, taking %q as the separator", len(f.header), len(f.ends), f.delimiter)
		}
		if err != nil {
			return err
		}
	}
}

func (r csvReader) inspect(ctx context.Context, src source, into *shape) (*types.Type, error) {
	return nil, r.use(src, func(file csvFile) error {
		into.count++
		var unknown []int
		shapes := make([]*shape, len(file.header))
		for i, name := range file.header {
			shapes[i] = into.field(name)
			shapes[i].count++
			if at := r.known.Index(name); at < 0 || r.known.Fields[at].Type.Kind == types.Void {
				unknown = append(unknown, i)
			}
		}
		if len(unknown) == 0 {
			return nil
		}
		return file.eachRow(ctx, func() error {
			for _, i := range unknown {
				shapes[i].noteCell(file.field(i), file.quoted[i])
			}
			return nil
		})
	})
}

func (r csvReader) read(ctx context.Context, src source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return r.use(src, func(file csvFile) error {
			positions, err := schema.FindAll(file.header)
			if err != nil {
				return err
			}
			rows, nested, required := columnar.NewBuilder(schema), newJSONParser(r.Zone), r.requiredColumns(schema)
			err = file.eachRow(ctx, func() error {
				for i, at := range positions {
					if err := r.appendCell(rows.Children[at], file.field(i), file.quoted[i], nested); err != nil {
						return fmt.Errorf("line %d, column %q: %w", file.line, file.header[i], err)
					}
				}
				rows.EndNested()
				if err := checkRequired(rows, required); err != nil {
					return fmt.Errorf("line %d: %w", file.line, err)
				}
				return rows.EmitIfFull(emit)
			})
			if err != nil {
				return err
			}
			return rows.Emit(emit)
		})
	})
}

// appendCell takes a bare empty field as NULL, and a quoted one as empty text.
func (r csvReader) appendCell(b *columnar.Builder, text string, quoted bool, nested *jsonParser) error {
	isText := b.Type.Kind.IsText()
	if !isText {
		text = strings.Trim(text, " ")
	}
	switch {
	case text == "" && (!quoted || !isText):
		b.AppendNull()
		return nil
	case !b.Type.Kind.IsNested():
		return appendText(b, text, r.Zone)
	case !jsontext.Value(text).IsValid():
		return errs.New(errs.ErrSchema, "%s is not the JSON for a %s", literal.Quote(text), b.Type)
	}
	nested.in.Reset(strings.NewReader(text))
	if b.Type.Kind == types.Variant { // here null can be the variant's own, since NULL is an empty field
		return nested.appendVariant(b)
	}
	return nested.appendValue(b)
}

// appendText parses a value that is not nested. Binary is written in base64.
func appendText(b *columnar.Builder, text string, zone *time.Location) error {
	if b.Type.Kind == types.Binary {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return errs.New(errs.ErrSchema, "%s is not BINARY in base64", literal.Quote(text))
		}
		text = columnar.AsString(decoded)
	}
	v, ok := literal.Parse(text, b.Type, zone)
	if !ok {
		return errs.New(errs.ErrSchema, "%s is not a valid %s", literal.Quote(text), b.Type)
	}
	b.Append(v)
	return nil
}
