package protocol

import (
	"net/url"
	"strings"
	"unicode/utf8"
)

func percentEncode(s string, escape func(c byte) bool) string {
	const hex = "0123456789ABCDEF"
	var out strings.Builder
	for i := range len(s) {
		if c := s[i]; escape(c) {
			out.Write([]byte{'%', hex[c>>4], hex[c&15]})
		} else {
			out.WriteByte(c)
		}
	}
	return out.String()
}

// EncodePath returns a file's name as the log spells it: as a relative URI. It
// escapes no more than it must. delta-rs spells a path anew when it removes the
// file, and goes on reading the file if that differs from the add's spelling.
func EncodePath(name string) string {
	return percentEncode(name, func(c byte) bool {
		alphanumeric := c-'0' <= 9 || c|0x20-'a' < 26
		return !alphanumeric && !strings.ContainsRune("/=-_.~!$&()+,;@", rune(c))
	})
}

// DecodePath is the inverse of EncodePath. A path that is no valid URI was
// written unencoded, and stands for itself.
func DecodePath(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

// ResolvePath returns the file that the log names: a name in the table's store
// or, if it is absolute, a local path or a URL. All spellings of a local path give the same.
func ResolvePath(path string) (name string, absolute bool) {
	first, rest, nested := strings.Cut(path, "/")
	switch {
	case !nested || first != "" && (!strings.HasSuffix(first, ":") || strings.Contains(first, "=")):
		return DecodePath(path), false
	case !strings.EqualFold(first, "file:"):
		return DecodePath(path), true
	case !strings.HasPrefix(rest, "/"):
		return DecodePath("/" + rest), true
	}
	if host, local, _ := strings.Cut(rest[1:], "/"); host == "" || host == "localhost" {
		return DecodePath("/" + local), true
	}
	return DecodePath(path), true
}

// FileURL returns how the log spells a local file outside the table, given its absolute path.
// Spark matches files by the text of their URL, which in its own has one slash.
func FileURL(path string) string { return "file:" + EncodePath(path) }

// LogFolder, within a table's, holds its log.
const LogFolder = "_delta_log"

// maxFolderName is below the 255 bytes that file systems allow.
const maxFolderName = 200

// NullFolder stands for NULL in the name of a folder.
const NullFolder = "__HIVE_DEFAULT_PARTITION__"

// PartitionFolder returns the Hive-style folder for one partition value. The
// log holds the real value, so a name that is too long is simply cut.
func PartitionFolder(column string, value *string) string {
	escape := func(s string) string {
		return percentEncode(s, func(c byte) bool {
			return c < 0x20 || c == 0x7f || c < 0x80 && strings.ContainsRune(`"#%'*/:=?\{[]^<>|`, rune(c))
		})
	}
	cut := func(s string, limit int) string {
		for len(escape(s)) > limit {
			end := min(limit, len(s)-1)
			for end > 0 && !utf8.RuneStart(s[end]) {
				end--
			}
			s = s[:end]
		}
		return escape(s)
	}
	folder := cut(column, maxFolderName/2) + "="
	if value == nil {
		return folder + NullFolder
	}
	return folder + cut(*value, maxFolderName-len(folder))
}
