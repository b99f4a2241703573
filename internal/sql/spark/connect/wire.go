package connect

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is one of Spark Connect's, encoded. The numbers of fields are those of its .proto files.
type message []byte

func (m message) part(field protowire.Number, part []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), part)
}

func (m message) text(field protowire.Number, text string) message {
	return m.part(field, []byte(text))
}

func (m message) number(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

func pair(key, value string) message { return message{}.text(1, key).text(2, value) }

// all yields each value of a field, which for a number is its varint. It stops at any damage.
func (m message) all(wanted protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			field, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			value := rest[protowire.SizeTag(field):size]
			if rest = rest[size:]; kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if field == wanted && !yield(value) {
				return
			}
		}
	}
}

// get returns nil for a field that is absent.
func (m message) get(field protowire.Number) message {
	for value := range m.all(field) {
		return value
	}
	return nil
}

func (m message) getNumber(field protowire.Number) int64 {
	n, _ := protowire.ConsumeVarint(m.get(field))
	return int64(n)
}

func (m message) isWhole() bool {
	for len(m) > 0 {
		_, _, size := protowire.ConsumeField(m)
		if size < 0 {
			return false
		}
		m = m[size:]
	}
	return true
}
