//go:build unix

package snappy_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"syscall"
	"testing"

	"github.com/klauspost/compress/s2"
	reference "github.com/klauspost/compress/snappy"

	"github.com/tarn/tarn/internal/snappy"
	. "github.com/tarn/tarn/internal/testkit"
)

// fenced returns a buffer that touches unmapped memory at its start or its end, so that a stray access crashes.
func fenced(t testing.TB, size int, atStart bool) []byte {
	page := os.Getpagesize()
	inner := (size/page + 1) * page
	all := Must(syscall.Mmap(-1, 0, inner+2*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
	t.Cleanup(func() { Check(syscall.Munmap(all)) })
	usable := all[page : page+inner : page+inner]
	Check(syscall.Mprotect(usable, syscall.PROT_READ|syscall.PROT_WRITE))
	if atStart {
		return usable[:size:size]
	}
	return usable[inner-size:]
}

// agree checks a block, valid or not, against the reference decoder.
func agree(t testing.TB, block []byte) {
	size, err := reference.DecodedLen(block)
	if err != nil || size > 1<<20 {
		return
	}
	want, wantErr := reference.DecodeStrict(nil, block)
	for _, atStart := range []bool{true, false} {
		src, got := fenced(t, len(block), atStart), fenced(t, size, atStart)
		copy(src, block)
		if err := snappy.Decode(got, src); (err != nil) != (wantErr != nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("the result differs: got the error %v, want %v", err, wantErr)
		}
	}
}

// repetitive returns noise and repeats of every length and distance.
func repetitive(r Random, size int) (data []byte) {
	for len(data) < size {
		for range 1 + r.IntN(Pick(r, 4, 70, 300)) {
			data = append(data, byte(r.Uint32()))
		}
		distance := 1 + r.IntN(min(len(data), Pick(r, 3, 9, 40, 3000, 100_000)))
		for range r.IntN(Pick(r, 12, 70, 300)) {
			data = append(data, data[len(data)-distance])
		}
	}
	return data[:size]
}

func TestBlocksMatchTheReferenceBothWays(t *testing.T) {
	Property(t, 150, func(t *testing.T, r Random) {
		data := repetitive(r, r.IntN(Pick(r, 3, 200, 5000, 200_000)))
		ours := snappy.Append([]byte("before"), data)[len("before"):]
		Equal(t, bytes.Equal(Must(reference.DecodeStrict(nil, ours)), data), true)
		for _, block := range [][]byte{ours, reference.Encode(nil, data), s2.EncodeSnappyBest(nil, data)} {
			agree(t, block)
			agree(t, block[:r.IntN(len(block))])
			for range 5 {
				damaged := bytes.Clone(block)
				damaged[r.IntN(len(block))] = Pick(r, 0, 1, 2, byte(r.Uint32()))
				agree(t, damaged)
			}
		}
	})
}

// numbers returns some bytes and then runs of numbers that climb, scatter, repeat, change sign or jump.
func numbers(r Random, count int) []byte {
	data, v := repetitive(r, r.IntN(12)), Pick(r, 0, -300, 1<<40, 1<<63-1000, int64(r.Uint64()))
	spread, repeats, jumps := int64(1)<<r.IntN(28), Pick(r, 1, 1, 3, 30), Pick(r, 20, 500, 1<<30)
	climb := Pick(r, 0, 0, 1, r.Int64N(spread)/512)
	for range count {
		n := v + r.Int64N(spread)
		if v += climb; r.IntN(jumps) == 0 {
			n = int64(r.Uint64()) >> r.IntN(40)
		}
		for range 1 + r.IntN(repeats) {
			data = binary.LittleEndian.AppendUint64(data, uint64(n))
		}
	}
	return data
}

func TestNumbersMatchTheReferenceBothWays(t *testing.T) {
	Property(t, 150, func(t *testing.T, r Random) {
		data := numbers(r, r.IntN(Pick(r, 600, 5000, 5000, 80_000)))
		data = data[:min(len(data), 1<<20-r.IntN(2))]
		block := snappy.AppendWords([]byte("before"), data)[len("before"):]
		Equal(t, bytes.Equal(Must(reference.DecodeStrict(nil, block)), data), true)
		agree(t, block)
		agree(t, block[:r.IntN(len(block))])
		for range 5 {
			damaged := bytes.Clone(block)
			damaged[r.IntN(min(len(block), Pick(r, 40, 1<<30)))] = Pick(r, 0, 1, 2, 8, byte(r.Uint32()))
			agree(t, damaged)
		}
	})
}

func TestPairsSuitNumbersUnlessASearchFindsMore(t *testing.T) {
	Property(t, 1, func(t *testing.T, r Random) {
		for name, c := range map[string]struct {
			number func(int) int
			suits  bool
		}{
			"ids":             {func(i int) int { return 1e12 + i }, true},
			"repeated ids":    {func(i int) int { return i / 4 }, true},
			"keys":            {func(int) int { return r.IntN(1e6) }, true},
			"amounts":         {func(int) int { return r.IntN(1e7) - 1e4 }, true},
			"repeated blocks": {func(i int) int { return i/2000*1000 + i%1000 }, false},
			"mostly zeros":    {func(int) int { return r.IntN(1e6) * (r.IntN(5) / 4) }, false},
		} {
			var data []byte
			for i := range 32 << 10 {
				data = binary.LittleEndian.AppendUint64(data, uint64(c.number(i)))
			}
			paired, searched := len(snappy.AppendWords(nil, data)), len(snappy.Append(nil, data))
			if snappy.SuitsWords(data) != c.suits || c.suits && (paired == searched || paired > searched*21/20) {
				t.Errorf("%s take %d bytes as pairs, and %d otherwise", name, paired, searched)
			}
		}
	})
}

func TestTheLengthMustBeTheExpectedOne(t *testing.T) {
	WantError(t, snappy.Decode(make([]byte, 2), snappy.Append(nil, []byte("abc"))), snappy.ErrCorrupt)
}

func FuzzDecode(f *testing.F) {
	f.Add(snappy.Append(nil, binary.AppendUvarint(bytes.Repeat([]byte("the quick brown fox, aaaaaaaa. "), 9), 1)))
	var noisy []byte
	for i := range 300 {
		noisy = binary.LittleEndian.AppendUint64(noisy, uint64(i*i*i%70_001))
	}
	f.Add(snappy.Append(nil, noisy))
	f.Add(snappy.AppendWords(nil, bytes.Repeat(noisy, 2)))
	f.Fuzz(func(t *testing.T, block []byte) {
		agree(t, block)
		data := bytes.Repeat(block, 1+5000/(1+len(block)))
		Equal(t, bytes.Equal(Must(reference.DecodeStrict(nil, snappy.AppendWords(nil, data))), data), true)
	})
}
