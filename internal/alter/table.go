package alter

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

// onTable makes a step that leaves the columns alone.
func onTable(operation string, parameters map[string]string, edit func(*draft, *protocol.Change) error) Step {
	return Step{operation, parameters, func(d *draft) error {
		change := d.Unchanged()
		if err := edit(d, &change); err != nil {
			return err
		}
		return d.change(change)
	}}
}

func setProperties(properties map[string]string) Step {
	return onTable("SET TBLPROPERTIES", map[string]string{"properties": jsonText(properties)}, func(_ *draft, c *protocol.Change) error {
		c.Properties = properties
		return nil
	})
}

// SetProperty sets a table property.
func SetProperty(key, value string) Step { return setProperties(map[string]string{key: value}) }

// EnableFeature adds a feature to the table's protocol.
func EnableFeature(name string) Step {
	if strings.EqualFold(name, protocol.Clustering) {
		return onTable("CLUSTER BY", nil, func(d *draft, c *protocol.Change) error {
			if d.Protocol.Has(protocol.Clustering) {
				return nil
			}
			return d.cluster(c, nil)
		})
	}
	return setProperties(protocol.FeatureProperty(name))
}

// UnsetProperty removes a table property.
func UnsetProperty(key string) Step {
	return onTable("UNSET TBLPROPERTIES", map[string]string{"properties": jsonText([]string{key})}, func(_ *draft, c *protocol.Change) error {
		c.Unset = []string{key}
		return nil
	})
}

// CommentTable sets the table's comment, or removes it.
func CommentTable(comment string) Step {
	return onTable("SET TBLPROPERTIES", map[string]string{"properties": jsonText(map[string]string{"comment": comment})}, func(_ *draft, c *protocol.Change) error {
		c.Comment = &comment
		return nil
	})
}

func (d *draft) constraintNames() (names []string) {
	constraints, _ := d.Constraints() // the named ones can always be read
	for _, c := range constraints {
		if c.Name != "" {
			names = append(names, strings.ToLower(c.Name))
		}
	}
	return names
}

// AddConstraint adds a CHECK constraint.
func AddConstraint(name, condition string) Step {
	return onTable("ADD CONSTRAINT", map[string]string{"name": name, "expr": condition}, func(d *draft, c *protocol.Change) error {
		if name == "" {
			return errs.New(errs.ErrInvalid, "a constraint needs a name")
		}
		if slices.Contains(d.constraintNames(), strings.ToLower(name)) {
			return errs.New(errs.ErrExists, "the table has a constraint %q already; drop it first", name)
		}
		c.Properties = map[string]string{protocol.ConstraintPrefix + name: condition}
		return nil
	})
}

// DropConstraint removes a CHECK constraint.
func DropConstraint(name string) Step {
	return onTable("DROP CONSTRAINT", map[string]string{"name": name}, func(d *draft, c *protocol.Change) error {
		if names := d.constraintNames(); !slices.Contains(names, strings.ToLower(name)) {
			return errs.New(errs.ErrNotFound, "the table has no constraint %q%s", name, errs.Suggest(name, names))
		}
		c.Unset = []string{protocol.ConstraintPrefix + name}
		return nil
	})
}

// ClusterBy sets the columns that the table is clustered by.
func ClusterBy(columns []string) Step {
	return onTable("CLUSTER BY", map[string]string{"newClusteringColumns": strings.Join(columns, ",")}, func(d *draft, c *protocol.Change) error {
		if len(columns) == 0 && !d.Protocol.Has(protocol.Clustering) {
			return nil
		}
		return d.cluster(c, columns)
	})
}

func (d *draft) cluster(c *protocol.Change, columns []string) (err error) {
	c.Properties = protocol.FeatureProperty(protocol.Clustering)
	d.domains[protocol.ClusteringDomain], err = d.ClusteredBy(columns)
	return err
}

// SetDomain sets the metadata of one of the users' domains, or with a nil configuration removes it.
func SetDomain(name string, configuration *string) Step {
	return onTable("SET DOMAIN METADATA", map[string]string{"domain": name}, func(d *draft, _ *protocol.Change) error {
		switch old := d.domain(name); {
		case name == "" || strings.HasPrefix(strings.ToLower(name), "delta."):
			return errs.New(errs.ErrInvalid, "%q cannot name a domain; those that start with delta. belong to the protocol", name)
		case !d.Protocol.Has(protocol.DomainMetadataFeature):
			return errs.New(errs.ErrUnsupported, "the table lacks the feature %s, which older writers lack too; enable it first", protocol.DomainMetadataFeature)
		case configuration != nil:
			d.domains[name] = &protocol.DomainMetadata{Domain: name, Configuration: *configuration}
		case old != nil:
			d.domains[name] = &protocol.DomainMetadata{Domain: name, Configuration: old.Configuration, Removed: true}
		}
		return nil
	})
}
