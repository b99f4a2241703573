package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
)

// parsedFlag is a flag that a function parses and stores.
type parsedFlag struct {
	placeholder string
	set         func(string) error
}

func (f parsedFlag) Type() string          { return f.placeholder }
func (f parsedFlag) Set(text string) error { return f.set(text) }
func (parsedFlag) String() string          { return "" }

func sizeFlag(target *int64) parsedFlag {
	return parsedFlag{"SIZE", func(text string) error {
		size, ok := protocol.ParseSize(text)
		if *target = size; !ok {
			return errors.New("a size is like 512MiB or 2GiB")
		}
		return nil
	}}
}

func durationFlag(target **time.Duration) parsedFlag {
	return parsedFlag{"DURATION", func(text string) error {
		days, isDays := strings.CutSuffix(text, "d")
		scale := time.Duration(1)
		if isDays {
			text, scale = days+"h", 24
		}
		d, err := time.ParseDuration(text)
		if *target = new(d * scale); err != nil || d < 0 || d > math.MaxInt64/scale || isDays && strings.Trim(days, "0123456789.") != "" {
			return errors.New("a duration is like 90s, 168h or 7d")
		}
		return nil
	}}
}

func countFlag[T int | int64](target *T, least T) parsedFlag {
	return parsedFlag{"N", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if *target = T(n); err != nil || T(n) < least {
			return fmt.Errorf("it must be a whole number from %d", least)
		}
		return nil
	}}
}

func zoneFlag(target **time.Location) parsedFlag {
	return parsedFlag{"ZONE", func(text string) (err error) {
		var ok bool
		if *target, ok = literal.ParseZone(text); !ok {
			if *target, err = time.LoadLocation(text); err != nil {
				return errors.New("a zone is like UTC, Europe/Paris or +05:30")
			}
		}
		return nil
	}}
}

func choiceFlag(target *string, choices ...string) parsedFlag {
	return parsedFlag{strings.Join(choices, "|"), func(text string) error {
		if *target = strings.ToLower(text); !slices.Contains(choices, *target) {
			return fmt.Errorf("it must be one of %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

// textFlag refuses empty text, which is more often an unset shell variable than a wish for no condition.
func textFlag(target *string, placeholder string) parsedFlag {
	return parsedFlag{placeholder, func(text string) error {
		if *target = text; strings.TrimSpace(text) == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

// columnsFlag takes names between commas. A name with a comma goes in backticks.
func columnsFlag(target *[]string) parsedFlag {
	return parsedFlag{"A,B", func(text string) error {
		quoted := false
		names := strings.FieldsFunc(text, func(r rune) bool {
			quoted = quoted != (r == '`')
			return r == ',' && !quoted
		})
		for _, name := range names {
			if name = strings.TrimSpace(name); len(name) > 1 && name[0] == '`' && name[len(name)-1] == '`' {
				name = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
			}
			*target = append(*target, name)
		}
		if len(names) == 0 {
			return errors.New("it names no column")
		}
		return nil
	}}
}

func propertyFlag(target *map[string]string) parsedFlag {
	return parsedFlag{"K=V", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("a property is like delta.appendOnly=true")
		}
		if *target == nil {
			*target = map[string]string{}
		}
		(*target)[key] = value
		return nil
	}}
}

func txnFlag(target **tarn.Txn) parsedFlag {
	return parsedFlag{"APP:VERSION", func(text string) error {
		colon := strings.LastIndexByte(text, ':')
		version, err := strconv.ParseInt(text[colon+1:], 10, 64)
		if colon < 1 || err != nil {
			return errors.New("it is a name and a whole number, like nightly:42")
		}
		*target = &tarn.Txn{App: text[:colon], Version: version}
		return nil
	}}
}

func delimiterFlag(target *byte) parsedFlag {
	return parsedFlag{"CHAR", func(text string) error {
		if text == `\t` || text == "tab" {
			text = "\t"
		}
		if len(text) != 1 || strings.ContainsAny(text, "\"\r\n") {
			return errors.New(`it must be one ASCII character, such as ; or \t`)
		}
		*target = text[0]
		return nil
	}}
}

func momentFlag(target **literal.Moment) parsedFlag {
	return parsedFlag{"TIME", func(text string) error {
		m, ok := literal.ParseMoment(text)
		if _, fits := m.Wall(); !ok || !fits || !m.FullDate {
			return errors.New("a time is like 2024-07-01, '2024-07-01 12:00:00' or 2024-07-01T12:00:00Z")
		}
		*target = &m
		return nil
	}}
}

// instant returns the time that a flag has named.
func (a *app) instant(m *literal.Moment) time.Time {
	micros, _ := m.Instant(a.options.TimeZone) // the flag has checked the range
	return time.UnixMicro(micros)
}

// point is a version or a time. Both are nil if its flag is not given.
type point struct {
	version *int64
	moment  *literal.Moment
}

func pointFlag(target *point) parsedFlag {
	return parsedFlag{"VERSION|TIME", func(text string) error {
		*target = point{}
		if version, err := strconv.ParseUint(text, 10, 63); err == nil {
			target.version = new(int64(version))
			return nil
		}
		if err := momentFlag(&target.moment).Set(text); err != nil {
			return fmt.Errorf("a version is a whole number from 0, and %w", err)
		}
		return nil
	}}
}
