package expr

import (
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// asJavaEscapes mends the two characters on which Go and Java disagree.
var asJavaEscapes = strings.NewReplacer("~", "%7E", "%2A", "*")

func encodeURL(s string) string { return asJavaEscapes.Replace(url.QueryEscape(s)) }

func decodingURL(nullOnFailure bool) function {
	return scalar(takes{aString}, aString, func(r row) (types.Value, error) {
		if decoded, ok := decodeURL(r.text(0)); ok {
			return okText(decoded)
		}
		if nullOnFailure {
			return okNull()
		}
		return invalid("%s is not URL-encoded; a %% needs two hex digits after it", literal.Quote(r.text(0)))
	})
}

func decodeURL(s string) (string, bool) {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '+':
			out = append(out, ' ')
		case '%':
			c, err := strconv.ParseInt(s[i+1:min(i+3, len(s))], 16, 16) // Java takes a sign here, too
			if i += 2; err != nil || c < 0 || i >= len(s) {
				return "", false
			}
			out = append(out, byte(c))
		default:
			out = append(out, s[i])
		}
	}
	return mendUTF8(out), true
}

// mendUTF8 puts one replacement for each character that is cut short or is a surrogate, as Java does.
func mendUTF8(text []byte) string {
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		if c == utf8.RuneError && size == 1 {
			if text[0] == 0xED {
				text[0] = 0xEC // whose next byte may be any continuation
			}
			for size < len(text) && !utf8.FullRune(text[:size+1]) {
				size++
			}
			_, whole := utf8.DecodeRune(text)
			size = max(size, whole)
		}
		out.WriteRune(c)
		text = text[size:]
	}
	return out.String()
}
