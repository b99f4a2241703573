package expr

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/types"
)

// padChars pads the operands of a comparison to one length, as Spark does, if they are CHAR columns and constants.
func padChars(args []*node) []*node {
	isChar := func(n *node) bool { return n.op == opColumn && n.typ.Padded }
	if !slices.ContainsFunc(args, isChar) {
		return args
	}
	longest := 0
	for _, arg := range args {
		switch {
		case isChar(arg):
			longest = max(longest, arg.typ.Length)
		case arg.op != opConstant || arg.typ.Kind != types.String && arg.typ.Kind != types.Void:
			return args
		default:
			longest = max(longest, utf8.RuneCountInString(strings.TrimRight(arg.value.Text, " ")))
		}
	}
	padded := slices.Clone(args)
	for i, arg := range args {
		if !isChar(arg) || arg.typ.Length < longest { // a column that is left as it is can still be skipped by
			padded[i] = perValue(types.Of(types.String), arg, func(v types.Value) (types.Value, error) {
				text := strings.TrimRight(v.Text, " ")
				return types.TextValue(text + strings.Repeat(" ", max(0, longest-utf8.RuneCountInString(text)))), nil
			})
		}
	}
	return padded
}

// paddedMax raises the maximum of stored values, which may be short, so that it bounds them once they are padded.
// A minimum holds as it is.
func paddedMax(t *types.Type, stored string) string {
	// A space sorts above a control character, so the value that ends just before one may come out highest.
	end := strings.IndexFunc(stored, func(r rune) bool { return r < ' ' })
	if end < 0 {
		end = len(stored)
	}
	return max(stored, t.Pad(stored[:end]))
}
