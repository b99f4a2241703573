package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

// DefaultSchema is that of names that give none.
const DefaultSchema = "default"

// identifier leaves out dots and slashes, so that no name leads out of a folder or a server's path.
var identifier = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_-]*$`)

func isIdentifier(text string) bool { return len(text) <= 255 && identifier.MatchString(text) }

// partsOf returns nil for text that does not have the form of a name.
func partsOf(text string) []string {
	parts := strings.Split(text, ".")
	if slices.ContainsFunc(parts, func(part string) bool { return !isIdentifier(part) }) {
		return nil
	}
	return parts
}

// Name is that of a table or, without Table, of a schema.
type Name struct{ Catalog, Schema, Table string }

func (n Name) String() string {
	return strings.TrimSuffix(n.Catalog+"."+n.Schema+"."+n.Table, ".")
}

// TableName reads one of one to three parts. The others are those of a current schema, or else the defaults.
func (c *Catalogs) TableName(text string, current Name) (Name, error) {
	return c.complete(text, current, 3)
}

// SchemaName is TableName for a schema's, of one or two parts.
func (c *Catalogs) SchemaName(text string, current Name) (Name, error) {
	return c.complete(text, current, 2)
}

func (c *Catalogs) complete(text string, current Name, length int) (Name, error) {
	parts := partsOf(text)
	if parts == nil || len(parts) > length {
		return Name{}, errs.New(errs.ErrInvalid, "a name in a catalog has up to %d parts of letters, digits, _ and -, with dots between them", length)
	}
	config, err := c.Config()
	if err != nil {
		return Name{}, err
	}
	whole := []string{cmp.Or(current.Catalog, config.Default, BuiltIn), cmp.Or(current.Schema, DefaultSchema), ""}
	copy(whole[length-len(parts):], parts)
	if !config.Has(whole[0]) {
		return Name{}, config.errUndeclared(whole[0])
	}
	if kind := config.Type(whole[0]); kind != Unity && kind != IcebergREST { // whose servers may tell letter cases apart
		whole[1], whole[2] = strings.ToLower(whole[1]), strings.ToLower(whole[2])
	}
	return Name{strings.ToLower(whole[0]), whole[1], whole[2]}, nil
}

// checkNew refuses a name for a new schema or table, whose folder most catalogs call after it.
func (n Name) checkNew() error {
	if strings.EqualFold(n.Schema, protocol.LogFolder) || strings.EqualFold(n.Table, protocol.LogFolder) {
		return errs.New(errs.ErrInvalid, "the name %s would make the folder above it pass for a table; choose another", protocol.LogFolder)
	}
	return nil
}
