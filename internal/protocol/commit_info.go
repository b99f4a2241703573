package protocol

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// CommitInfo says who made a commit and why.
type CommitInfo struct {
	InCommitTimestamp   *int64     `json:"inCommitTimestamp,omitzero"`
	Timestamp           int64      `json:"timestamp,omitzero"`
	Operation           string     `json:"operation,omitzero"`
	OperationParameters LooseTexts `json:"operationParameters,omitzero"`
	ReadVersion         *int64     `json:"readVersion,omitzero"`
	IsolationLevel      string     `json:"isolationLevel,omitzero"`
	IsBlindAppend       *bool      `json:"isBlindAppend,omitzero"`
	OperationMetrics    LooseTexts `json:"operationMetrics,omitzero"`
	Tags                LooseTexts `json:"tags,omitzero"`
	EngineInfo          string     `json:"engineInfo,omitzero"`
	UserMetadata        string     `json:"userMetadata,omitzero"`
	TxnID               string     `json:"txnId,omitzero"`
}

// Rows finds the counts under the names that Spark, delta-rs and Tarn give them. One that is not recorded is nil.
func (c *CommitInfo) Rows() (inserted, updated, deleted *int64) {
	metric := func(names ...string) *int64 {
		for _, name := range names {
			if n, err := strconv.ParseInt(c.OperationMetrics[name], 10, 64); err == nil {
				return &n
			}
		}
		return nil
	}
	inserted = metric("numTargetRowsInserted", "num_target_rows_inserted", "numOutputRows", "num_added_rows")
	updated = metric("numTargetRowsUpdated", "num_target_rows_updated", "numUpdatedRows", "num_updated_rows")
	deleted = metric("numTargetRowsDeleted", "num_target_rows_deleted", "numDeletedRows", "num_deleted_rows")
	if c.Operation == "WRITE" && inserted != nil {
		if copied := metric("numCopiedRows"); copied != nil { // Spark counts what replaceWhere keeps as output
			*inserted -= *copied
		}
		if updated = new(int64); c.OperationParameters["mode"] != "Overwrite" {
			deleted = new(int64)
		}
	}
	return inserted, updated, deleted
}

// Details returns the parameters that tell people something.
func (c *CommitInfo) Details() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.OperationParameters)) {
		if value := c.OperationParameters[name]; value != "[]" && !strings.HasSuffix(name, "Predicates") {
			parts = append(parts, name+"="+value)
		}
	}
	return strings.Join(parts, ", ")
}

// LooseTexts is an object whose values Spark writes as strings and others as any JSON.
type LooseTexts map[string]string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *LooseTexts) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	*t = LooseTexts{}
	return eachMember(in, func(name string) error {
		raw, err := in.ReadValue()
		if raw.Kind() == '"' {
			raw, err = jsontext.AppendUnquote(nil, raw)
		}
		(*t)[name] = string(raw)
		return err
	})
}

// eachMember calls visit, which must read one value, for each member of the
// next value. A value that is not an object is skipped.
func eachMember(in *jsontext.Decoder, visit func(name string) error) error {
	if in.PeekKind() != '{' {
		return in.SkipValue()
	}
	if _, err := in.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := in.ReadToken()
		if err != nil || token.Kind() == '}' {
			return err
		}
		if err := visit(token.String()); err != nil {
			return err
		}
	}
}
