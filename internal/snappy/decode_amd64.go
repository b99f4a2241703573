//go:build !purego

package snappy

import "math"

// tagInfo is what decodeRun needs to know of a tag. Its layout is known to the assembly.
type tagInfo struct {
	// An element leaves the main loop if its offset is below leastOffset: because
	// it overlaps its own output, or, with leastOffset out of reach, is long or rare.
	leastOffset uint32
	// The offset is the two bytes after the tag, masked, with high added. It is 0 for a literal.
	mask, high uint32
	length     uint32 // 0 if decodeRun does not handle the tag
}

var tagInfos = func() (infos [256]tagInfo) {
	for tag := range infos {
		info, upper := &infos[tag], uint32(tag>>2)
		switch kind := tag & 3; {
		case kind == literal && upper < 60:
			info.length = upper + 1
		case kind == copyShort:
			*info = tagInfo{leastOffset: 4 + upper&7, mask: 0xff, high: upper >> 3 << 8, length: 4 + upper&7}
		case kind == copyMedium:
			*info = tagInfo{leastOffset: upper + 1, mask: 0xffff, length: upper + 1}
		}
		if info.length == 0 || info.length > 32 {
			info.leastOffset = math.MaxUint32
		}
	}
	return infos
}()

// decodeRun decodes from src[s:] into dst[d:], and returns how far it got. It
// stops near the end of either, and before an element that is rare or invalid.
//
//go:noescape
func decodeRun(dst, src []byte, d, s int, infos *[256]tagInfo) (nextD, nextS int)

// decodePairs is decodeRun for what AppendWords writes: a short literal and a copy that together make one number, or its repeats.
//
//go:noescape
func decodePairs(dst, src []byte, d, s int, infos *[256]tagInfo) (nextD, nextS int)

func decode(dst, src []byte, s int) error {
	// Pairs are looked for until others have come between them too often.
	d := 0
	for others := 0; s < len(src); others++ {
		if others < 8+d/64 && others >= 0 {
			d, s = decodePairs(dst, src, d, s, &tagInfos)
		} else {
			others = math.MinInt
			d, s = decodeRun(dst, src, d, s, &tagInfos)
		}
		if s == len(src) {
			break
		}
		kind, length := int(src[s]&3), int(src[s]>>2)+1
		extra := [...]int{literal: max(0, length-60), copyShort: 1, copyMedium: 2, copyLong: 4}[kind]
		if s += 1 + extra; s > len(src) {
			return ErrCorrupt
		}
		operand := 0
		for i := range extra {
			operand |= int(src[s-extra+i]) << (8 * i)
		}
		switch {
		case kind == literal && extra > 0:
			length = operand + 1
		case kind == copyShort:
			length, operand = 4+(length-1)&7, operand|(length-1)>>3<<8
		}
		switch end := d + length; {
		case end > len(dst), kind == literal && length > len(src)-s, kind != literal && (operand == 0 || operand > d):
			return ErrCorrupt
		case kind == literal:
			d, s = end, s+copy(dst[d:end], src[s:])
		default:
			for from := d - operand; d < end; {
				d += copy(dst[d:end], dst[from:d])
			}
		}
	}
	if d != len(dst) {
		return ErrCorrupt
	}
	return nil
}
