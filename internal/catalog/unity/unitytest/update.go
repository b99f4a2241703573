package unitytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Backlog is how many unpublished commits a table may have.
const Backlog = 10

type commit struct {
	Version   int64  `json:"version"`
	Timestamp int64  `json:"timestamp"`
	File      string `json:"file-name"`
	Size      int64  `json:"file-size"`
	Modified  int64  `json:"file-modification-timestamp"`
}

type tableProtocol struct {
	Reader  int      `json:"min-reader-version"`
	Writer  int      `json:"min-writer-version"`
	Readers []string `json:"reader-features"`
	Writers []string `json:"writer-features"`
}

type update struct {
	Action            string
	Updates, Commit   json.RawMessage
	Removals, Domains []string
	Columns           object
	Comment           string
	Protocol          tableProtocol
	Partitions        []string `json:"partition-columns"`
	Published         int64    `json:"latest-published-version"`
}

// actions are in the order in which they apply, each with its one field.
var actions = [][2]string{
	{"set-columns", "columns"}, {"set-partition-columns", "partition-columns"}, {"set-properties", "updates"}, {"remove-properties", "removals"},
	{"set-protocol", "protocol"}, {"set-domain-metadata", "updates"}, {"remove-domain-metadata", "domains"}, {"set-table-comment", "comment"},
	{"set-latest-backfilled-version", "latest-published-version"}, {"add-commit", "commit"},
}

func (s *Server) update(r *http.Request) (any, *failure) {
	var body struct {
		Requirements []struct{ Type, UUID string }
		Updates      []json.RawMessage
	}
	before, f := s.tableOf(r)
	switch f = cmp.Or(f, decode(r, &body, "requirements", "updates")); {
	case f != nil:
		return nil, f
	case len(body.Requirements) != 1 || body.Requirements[0].Type != "assert-table-uuid" || len(body.Updates) == 0:
		return nil, invalid("assert-table-uuid and an update are required")
	case body.Requirements[0].UUID != before.ID:
		return nil, &failure{http.StatusConflict, "", "UpdateRequirementConflictException", "assert-table-uuid failed"}
	}
	updates := map[string]*update{}
	for _, raw := range body.Updates {
		u := &update{}
		f := decodeValue(raw, u, "action")
		i := slices.IndexFunc(actions, func(a [2]string) bool { return a[0] == u.Action })
		if f != nil || i < 0 || updates[u.Action] != nil || decodeValue(raw, u, actions[i][1]) != nil {
			return nil, invalid("the update %s is unknown, incomplete or repeated", raw)
		}
		updates[u.Action] = u
	}
	if before.Type == "MANAGED" && updates["add-commit"] == nil && (len(updates) > 1 || updates["set-latest-backfilled-version"] == nil) {
		return nil, s.broken("the definition changes without a commit")
	}
	t := *before
	t.Properties = map[string]string{}
	maps.Copy(t.Properties, before.Properties)
	for _, action := range actions {
		if u := updates[action[0]]; u != nil {
			f = cmp.Or(f, s.apply(&t, before, u))
		}
	}
	if f == nil {
		*before = t
	}
	if f == replayed {
		f = nil
	}
	return s.loaded(before), f
}

// replayed ends a request that has been accepted before.
var replayed = &failure{}

func (s *Server) apply(t, before *table, u *update) *failure {
	switch u.Action {
	case "set-columns":
		return t.setColumns(u.Columns)
	case "set-partition-columns":
		return t.setPartitions(u.Partitions)
	case "set-properties":
		var properties map[string]string
		return cmp.Or(decodeValue(u.Updates, &properties), t.setProperties(properties))
	case "remove-properties":
		maps.DeleteFunc(t.Properties, func(key, _ string) bool { return slices.Contains(u.Removals, key) })
	case "set-protocol":
		return t.setProtocol(u.Protocol)
	case "set-domain-metadata":
		return t.setDomains(u.Updates)
	case "remove-domain-metadata":
		for _, domain := range u.Domains {
			delete(t.Properties, domainKeys[domain])
		}
	case "set-table-comment":
		t.Comment = u.Comment
	case "set-latest-backfilled-version":
		return s.forget(t, u.Published)
	case "add-commit":
		return s.addCommit(t, before, u.Commit)
	}
	return nil
}

var stagedName = regexp.MustCompile(`^\d{20}\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.json$`)

// addCommit knows a replay only while it holds the commit, which is the least that a server does.
func (s *Server) addCommit(t, before *table, raw json.RawMessage) *failure {
	var c commit
	switch f := decodeValue(raw, &c, "version", "timestamp", "file-name", "file-size", "file-modification-timestamp"); {
	case f != nil:
		return f
	case t.Type != "MANAGED", c.Version > t.latest+1, c.Modified <= 0, !stagedName.MatchString(c.File), !strings.HasPrefix(c.File, fmt.Sprintf("%020d", c.Version)):
		return s.broken("%s cannot follow version %d", raw, t.latest)
	case slices.Contains(t.commits, c):
		return replayed
	case c.Version <= t.latest:
		return &failure{http.StatusConflict, "", "CommitVersionConflictException", "Commit version already accepted."}
	case len(t.commits) >= Backlog:
		return &failure{http.StatusTooManyRequests, "", "ResourceExhaustedException", "Max number of commits per table reached"}
	}
	t.latest, t.timestamp, t.commits = c.Version, c.Timestamp, append(slices.Clip(t.commits), c)
	return s.checkCommit(t, before, stagedDir+c.File, c)
}

var domainKeys = map[string]string{"delta.clustering": "clusteringColumns", "delta.rowTracking": "delta.rowTracking.rowIdHighWaterMark"}

func isDerived(key string) bool {
	return strings.HasPrefix(key, "delta.feature.") || strings.HasPrefix(key, "delta.min") || slices.Contains(slices.Collect(maps.Values(domainKeys)), key)
}

func (t *table) setProperties(properties map[string]string) *failure {
	for key, value := range properties {
		if t.Properties[key] = value; isDerived(key) {
			return invalid("the server derives %s", key)
		}
	}
	return nil
}

func (t *table) setProtocol(p tableProtocol) *failure {
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
	}
	if p.Reader != 3 || p.Writer != 7 || !within(p.Readers, p.Writers) || !within(requiredProtocol.Readers, p.Readers) || !within(requiredProtocol.Writers, p.Writers) {
		return invalid("the protocol %v lacks a required feature", p)
	}
	for key, value := range requiredProperties {
		if t.Properties[key] != value {
			return invalid("MANAGED table required property '%s' must be '%s'", key, value)
		}
	}
	maps.DeleteFunc(t.Properties, func(key, _ string) bool { return strings.HasPrefix(key, "delta.feature.") })
	for _, feature := range p.Writers {
		t.Properties["delta.feature."+feature] = "supported"
	}
	return nil
}

func (t *table) setDomains(raw json.RawMessage) *failure {
	if raw == nil {
		return nil
	}
	var domains struct {
		Clustering  *struct{ ClusteringColumns [][]string } `json:"delta.clustering"`
		RowTracking *struct{ RowIDHighWaterMark int64 }     `json:"delta.rowTracking"`
	}
	if f := decodeValue(raw, &domains); f != nil || domains.Clustering == nil && domains.RowTracking == nil {
		return invalid("%s sets no known domain", raw)
	}
	if domains.Clustering != nil {
		t.Properties[domainKeys["delta.clustering"]] = text(domains.Clustering.ClusteringColumns)
	}
	if domains.RowTracking != nil {
		t.Properties[domainKeys["delta.rowTracking"]] = text(domains.RowTracking.RowIDHighWaterMark)
	}
	return nil
}
