package expr

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var encodingFunctions = library{
	"ascii": measure(func(s string) int {
		first, size := utf8.DecodeRuneInString(s)
		return int(first) * one(size > 0)
	}),
	"chr, char": scalar(takes{aLong}, aString, func(r row) (types.Value, error) {
		if r.long(0) < 0 {
			return okText("")
		}
		return okText(string(rune(r.long(0) & 0xff)))
	}),
	"hex": {1, 1, bindHex},
	"unhex": scalar(takes{aString}, aBinary, func(r row) (types.Value, error) {
		decoded, err := hex.DecodeString(strings.Repeat("0", len(r.text(0))%2) + r.text(0))
		if err != nil {
			return okNull()
		}
		return okText(string(decoded))
	}),
	"base64":   scalar(takes{aBinary}, aString, toBase64),
	"unbase64": scalar(takes{aString}, aBinary, fromBase64),
	"encode":   recoding(aString, aBinary),
	"decode":   recoding(aBinary, aString),

	"bin":            scalar(takes{aLong}, aString, func(r row) (types.Value, error) { return okText(strconv.FormatUint(uint64(r.long(0)), 2)) }),
	"conv":           scalar(takes{aString, anInt, anInt}, aString, convertBase),
	"url_encode":     onText(encodeURL),
	"url_decode":     decodingURL(false),
	"try_url_decode": decodingURL(true),

	"format_number":         {2, 2, bindFormatNumber},
	"format_string, printf": {1, many, bindFormatString},
}

func bindHex(b *binder, args []*node) (*node, error) {
	arg, err := b.expectOneOf(args[0], aLong, aBinary, aString)
	if err != nil {
		return nil, err
	}
	return b.rowwise(types.Of(aString), []*node{arg}, func(r row) (types.Value, error) {
		if arg.typ.Kind == aLong {
			return okText(strings.ToUpper(strconv.FormatUint(uint64(r.long(0)), 16)))
		}
		return okText(strings.ToUpper(hex.EncodeToString([]byte(r.text(0)))))
	}), nil
}

// toBase64 breaks lines as MIME does.
func toBase64(r row) (types.Value, error) {
	const lineLength = 76
	var out strings.Builder
	encoded := base64.StdEncoding.EncodeToString([]byte(r.text(0)))
	for ; len(encoded) > lineLength; encoded = encoded[lineLength:] {
		out.WriteString(encoded[:lineLength] + "\r\n")
	}
	return okText(out.String() + encoded)
}

// fromBase64 ignores characters outside the alphabet, as MIME does. Padding is optional, but must be right.
func fromBase64(r row) (types.Value, error) {
	digitsOf := func(s string) string {
		return strings.Map(func(c rune) rune {
			if c < utf8.RuneSelf && c != '_' && isWordRune(c) || c == '+' || c == '/' {
				return c
			}
			return -1
		}, s)
	}
	body, tail, padded := strings.Cut(r.text(0), "=")
	digits := digitsOf(body)
	decoded, err := base64.RawStdEncoding.DecodeString(digits)
	if last := len(digits) % 4; err != nil || padded && (last == 0 || last == 2 && !strings.HasPrefix(tail, "=") || digitsOf(tail) != "") {
		return invalid("%s is not valid base64", literal.Quote(r.text(0)))
	}
	return okText(string(decoded))
}

func recoding(from, to types.Kind) function {
	recode := scalar(takes{from, aString}, to, func(r row) (types.Value, error) {
		if !utf8.ValidString(r.text(0)) {
			return invalid("%s is not valid UTF-8", literal.Quote(r.text(0)))
		}
		return okText(r.text(0))
	})
	return function{2, many, func(b *binder, args []*node) (*node, error) {
		if len(args) > 2 || args[1].op != opConstant || !strings.EqualFold(args[1].value.Text, "UTF-8") {
			return nil, errs.New(errs.ErrUnsupported, "encode and decode are supported only with the character set 'UTF-8'")
		}
		return recode.bind(b, args)
	}}
}
