package shell

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/tarn/tarn/internal/output"
)

const prompt, continuation = "tarn> ", "  ... "

// display draws a statement on a terminal that is in raw mode.
type display struct {
	out  io.Writer
	size func() (width, height int)
	// row is how far the cursor is below the first that was drawn.
	row int
}

// write leaves the failure of a terminal for the next read to find.
func (d *display) write(text string) { _, _ = io.WriteString(d.out, text) }

// layOut cuts a text into rows that stop short of the edge, where terminals differ, and finds a place among them.
func layOut(text []rune, at, width int) (rows []string, row, column int) {
	current, used := prompt, len(prompt)
	for i, r := range append(text[:len(text):len(text)], '\n') {
		shown := output.Printable(strings.Replace(string(r), "\t", "  ", 1))
		if r != '\n' && used > 0 && used+uniseg.StringWidth(shown) >= width {
			rows, current, used = append(rows, current), "", 0
		}
		if i == at {
			row, column = len(rows), used
		}
		if r == '\n' {
			rows, current, used = append(rows, current), continuation, len(continuation)
		} else {
			current, used = current+shown, used+uniseg.StringWidth(shown)
		}
	}
	return rows, row, column
}

// cursor moves it in the direction A (up) or C (right).
func cursor(steps int, direction byte) string {
	if steps == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", steps, direction)
}

func (d *display) erase() string { return cursor(d.row, 'A') + "\r\x1b[J" }

// draw shows as much as fits around the cursor.
func (d *display) draw(text []rune, at int) {
	width, height := d.size()
	rows, row, column := layOut(text, at, width)
	first := max(0, min(row-height/2, len(rows)-height))
	rows, row = rows[first:min(len(rows), first+height)], row-first
	d.write(d.erase() + strings.Join(rows, "\r\n") + cursor(len(rows)-1-row, 'A') + "\r" + cursor(column, 'C'))
	d.row = row
}

// leave shows all of a text, and goes on below it.
func (d *display) leave(text []rune) {
	width, _ := d.size()
	rows, _, _ := layOut(text, 0, width)
	d.write(d.erase() + strings.Join(rows, "\r\n") + "\r\n")
	d.row = 0
}

func (d *display) clear() {
	d.write("\x1b[H\x1b[2J")
	d.row = 0
}
