package protocol

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Some writers repeat a member, and the last one counts.
var lenient = jsontext.AllowDuplicateNames(true)

// EncodeCommit returns the content of a commit file.
func EncodeCommit(actions []Action) ([]byte, error) {
	var out bytes.Buffer
	encoder := jsontext.NewEncoder(&out)
	for i := range actions {
		if err := json.MarshalEncode(encoder, &actions[i], json.Deterministic(true)); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// DecodeCommit reads a commit file. Unknown actions and fields are ignored.
func DecodeCommit(data []byte) ([]Action, error) {
	var actions []Action
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		action, err := decodeAction(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		actions = append(actions, action)
	}
	if len(actions) == 0 {
		return nil, errors.New("it is empty")
	}
	return actions, nil
}

func decodeAction(line []byte) (Action, error) {
	var raw struct {
		Action
		CommitInfo jsontext.Value `json:"commitInfo"`
	}
	if err := json.Unmarshal(line, &raw, lenient); err != nil {
		return Action{}, err
	}
	if raw.CommitInfo != nil {
		raw.Action.CommitInfo = decodeCommitInfo(raw.CommitInfo)
	}
	return raw.Action, raw.Validate()
}

// decodeCommitInfo keeps the members that have the expected type, since commitInfo may hold any JSON.
func decodeCommitInfo(raw jsontext.Value) *CommitInfo {
	var info CommitInfo
	if json.Unmarshal(raw, &info, lenient) == nil {
		return &info
	}
	var members map[string]jsontext.Value
	info = CommitInfo{}
	if json.Unmarshal(raw, &members, lenient) == nil {
		for name, value := range members {
			one, err := json.Marshal(map[string]jsontext.Value{name: value}, lenient)
			if next := info; err == nil && json.Unmarshal(one, &next, lenient) == nil {
				info = next
			}
		}
	}
	return &info
}

// Validate refuses an action that lacks what replay depends on.
func (a *Action) Validate() error {
	switch {
	case a.Add != nil && a.Add.Path == "", a.Remove != nil && a.Remove.Path == "",
		a.ChangeFile != nil && a.ChangeFile.Path == "", a.Sidecar != nil && a.Sidecar.Path == "":
		return errors.New("a file action has no path")
	case a.Protocol != nil && (a.Protocol.MinReaderVersion < 1 || a.Protocol.MinWriterVersion < 1):
		return errors.New("the protocol action has no version")
	}
	return nil
}
