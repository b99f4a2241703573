package protocol

import "github.com/go-json-experiment/json/jsontext"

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
