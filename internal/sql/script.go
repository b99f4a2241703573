package sql

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

// DecodeScript reads a file that is UTF-8, or UTF-16 with a byte order mark.
func DecodeScript(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), bytes.TrimPrefix(data, []byte("\uFEFF")))
	text := string(data)
	for at, r := range text {
		if _, size := utf8.DecodeRuneInString(text[at:]); r == 0 || r == utf8.RuneError && size == 1 {
			line, column := expr.Position(text, at)
			return "", errs.New(errs.ErrInvalid, "the script is not UTF-8 text at line %d, column %d; save it as that", line, column)
		}
	}
	return text, err
}
