package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/objectstore"
)

// Exhausted is the code of a limit that waiting does not lift.
const Exhausted = "ResourceExhaustedException"

const longestMessage = 500

// Refusal is a server's. It is of no class that a store's errors have, so a missing table never passes for a missing file.
type Refusal struct {
	Status        int
	Code, Message string
	address       string
	retryAfter    time.Duration
}

func readRefusal(address *url.URL, answer *http.Response, body []byte, secrets ...string) *Refusal {
	var fields struct {
		Code        string `json:"error_code"`
		Message     string `json:"message"`
		Description string `json:"error_description"`
		// Error is an object in the APIs of Delta and Iceberg, and a code in OAuth.
		Error any `json:"error"`
	}
	_ = json.Unmarshal(body, &fields) // a proxy's page says no more than its status
	r := &Refusal{
		Status: answer.StatusCode, address: address.Host + address.Path, retryAfter: objectstore.RetryAfter(answer.Header),
		Code: fields.Code, Message: cmp.Or(fields.Message, fields.Description),
	}
	switch inner := fields.Error.(type) {
	case string:
		r.Code = cmp.Or(r.Code, inner)
	case map[string]any:
		r.Code, _ = inner["type"].(string)
		r.Message, _ = inner["message"].(string)
	}
	for _, secret := range secrets {
		if secret != "" {
			r.Code, r.Message = strings.ReplaceAll(r.Code, secret, "..."), strings.ReplaceAll(r.Message, secret, "...")
		}
	}
	r.Message = fmt.Sprintf("%.*s", longestMessage, strings.Join(strings.Fields(r.Message), " "))
	return r
}

func (r *Refusal) Error() string {
	if r.Code == "" && r.Message == "" {
		return fmt.Sprintf("%s answers %s (HTTP %d)", r.address, http.StatusText(r.Status), r.Status)
	}
	return fmt.Sprintf("the server answers %s (HTTP %d): %s", cmp.Or(r.Code, http.StatusText(r.Status)), r.Status, r.Message)
}

func (r *Refusal) mayPass() bool {
	return r.Status == http.StatusTooManyRequests && r.Code != Exhausted || r.Status >= http.StatusInternalServerError && r.Status != http.StatusNotImplemented
}

// CodeOf returns "" for a failure that is no refusal.
func CodeOf(err error) string {
	if r, is := errors.AsType[*Refusal](err); is {
		return r.Code
	}
	return ""
}
